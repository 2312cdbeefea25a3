/* A whole waterfall in a grid of bounded size. When it is full, its rows merge in pairs. */
#ifndef FFTCTL_HISTORY_H
#define FFTCTL_HISTORY_H

#include "client/fftctl/analysis/analysis.h"

struct history {
    const struct analysis *analysis;
    size_t columns, rows, most_rows;
    double *power;  /* rows x columns */
    double *frames; /* in each row */
    uint64_t added, added_per_row;
};

/* Returns 0, or reports and returns EXIT_FAILURE. Close it even then. */
int history_open(struct history *history, const struct analysis *analysis, size_t most_columns,
                 size_t most_rows);
void history_close(struct history *history);

/* Takes a power for each bin. */
void history_add(struct history *history, const double *power, uint64_t frames);

/* The frames that a full row stands for, and the time from one row to the next. */
uint64_t history_row_frames(const struct history *history);
double history_row_time(const struct history *history);

#endif
