/* PNG pictures, drawn with cairo in the module "picture". Each function returns 0, or reports and
 * returns EXIT_FAILURE. */
#ifndef FFTCTL_PICTURE_H
#define FFTCTL_PICTURE_H

#include "client/fftctl/output_file.h"
#include "client/fftctl/plot/history.h"

/* The pixels inside the axes. */
#define PICTURE_COLUMNS 1024
#define PICTURE_ROWS 512

struct painter {
    /* `power` is channels x bins, and `mixed` their mean. */
    int (*spectrum)(struct output_file *file, const struct analysis *analysis, const double *power,
                    const double *mixed, uint64_t frames);
    int (*waterfall)(struct output_file *file, const struct history *history);
};

extern const struct painter painter;

#endif
