/* A line of progress on standard error, if that is a terminal. Zeroes show nothing. */
#ifndef FFTCTL_PROGRESS_H
#define FFTCTL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool visible;
    uint64_t total; /* samples; UINT64_MAX: unknown */
    double started, shown;
};

void progress_start(struct progress *progress, uint64_t total);
void progress_show(struct progress *progress, uint64_t done);
void progress_end(struct progress *progress);

#endif
