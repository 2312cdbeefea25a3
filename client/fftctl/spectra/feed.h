/* Streams a recording through the daemon, with several pieces in flight. */
#ifndef FFTCTL_FEED_H
#define FFTCTL_FEED_H

#include "client/fftctl/analysis/analysis.h"

struct row {
    const double *power; /* channels x bins */
    uint64_t first;      /* the index of its first sample */
    uint64_t frames;
    bool finite;
};

struct consumer {
    /* Returns 0, or reports and returns EXIT_FAILURE. */
    int (*take)(void *context, const struct row *row);
    void *context;
    bool uses_terminal; /* so no progress is shown */
};

enum feed_result {
    FEED_WHOLE,
    FEED_PARTIAL, /* part of a live signal was lost; the rest is worth keeping */
    FEED_FAILED
};

/* Gives each row to the consumer, in order, and reports whatever goes wrong. */
enum feed_result feed_run(struct analysis *analysis, const char *address,
                          const struct consumer *consumer);

#endif
