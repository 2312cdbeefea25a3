/* Plots on standard output. Each takes a power for each bin. Errors show in ferror(). */
#ifndef FFTCTL_TERMINAL_H
#define FFTCTL_TERMINAL_H

#include "client/fftctl/plot/history.h"
#include "client/fftctl/plot/scale.h"

/* The room for a plot. */
size_t terminal_columns(void);
size_t terminal_waterfall_rows(void);

/* The plot and the strongest peaks; `in_place` draws over the screen. */
void terminal_spectrum(const struct analysis *analysis, const double *power, uint64_t frames,
                       bool in_place);

void terminal_waterfall(const struct history *history);

/* A waterfall that is printed as it comes. Starts as zeroes. */
struct terminal_waterfall {
    size_t columns;
    bool has_range;
    struct range range;
    uint64_t lines;
};

void terminal_waterfall_line(struct terminal_waterfall *waterfall, const struct analysis *analysis,
                             double time, const double *power);
void terminal_waterfall_end(const struct terminal_waterfall *waterfall,
                            const struct analysis *analysis);

#endif
