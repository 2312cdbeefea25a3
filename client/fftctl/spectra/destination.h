/* Where the result of `spectrum` or `waterfall` goes, and its forms as numbers. A function that
 * returns int returns 0, or reports and returns an exit status. */
#ifndef FFTCTL_DESTINATION_H
#define FFTCTL_DESTINATION_H

#include "client/fftctl/analysis/analysis.h"
#include "client/fftctl/output_file.h"
#include "client/fftctl/plot/picture.h"

enum destination_kind { TO_TERMINAL, TO_CSV, TO_NPY, TO_PNG };

struct destination {
    enum destination_kind kind;
    struct output_file file;
    const struct painter *painter; /* for TO_PNG */
    const struct analysis *analysis;
};

/* A NULL `path` is the terminal. Close it even after a failure. */
int destination_open(struct destination *destination, const char *path,
                     const struct analysis *analysis);
int destination_commit(struct destination *destination);
void destination_close(struct destination *destination);

/* Writes the header of `*rows` spectra, or of a single one for NULL. Its length is always the same.
 */
void destination_npy_header(struct destination *destination, const uint64_t *rows);
/* These take channels x bins powers. */
int destination_npy_row(struct destination *destination, const double *power);
int destination_csv_spectrum(struct destination *destination, const double *power);
void destination_csv_waterfall_header(struct destination *destination);
int destination_csv_waterfall_row(struct destination *destination, double time,
                                  const double *power);

#endif
