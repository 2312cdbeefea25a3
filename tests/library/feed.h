/* A stream of a known signal, which checks that every sample gets a right result or is in a gap. */
#ifndef TESTS_LIBRARY_FEED_H
#define TESTS_LIBRARY_FEED_H

#include "tests/library/support.h"

enum feed_kind {
    FEED_SUMS,  /* each row is the sum of FEED_GROUP frames' samples */
    FEED_FILTER /* through FEED_TAPS taps, in mode full */
};
enum { FEED_FRAME = 8, FEED_GROUP = 4, FEED_TAPS = 3, FEED_DEPTH = 32, FEED_MOST = 3000 };

struct feed_slot {
    uint64_t id;
    float input[FEED_MOST], output[2 * FEED_MOST];
};

struct feed {
    fftd_client *client;
    fftd_stream *stream;
    enum feed_kind kind;
    struct feed_slot *slots[2]; /* shared and ordinary, used in turn */
    uint64_t pushed, taken;     /* pieces */
    uint64_t position;          /* of the next sample to push */
    uint64_t start, covered;    /* where the history begins, and the next result is due */
    uint64_t failures, interruptions, rests, missed;
};

extern const float feed_taps[FEED_TAPS];
float feed_sample(uint64_t index);

/* `output` has `count` results from index `first` on, of the samples from `start` to before `end`.
 */
void feed_check_filtered(const float *output, uint64_t first, uint64_t count, uint64_t start,
                         uint64_t end);

/* The filter is destroyed at once, so that only the stream keeps it. */
struct feed *feed_open(fftd_client *client, enum feed_kind kind);
/* Flushes and checks the remainder, then frees all. */
void feed_close(struct feed *feed);

/* With FEED_DEPTH pieces in flight it first takes an outcome. */
void feed_push(struct feed *feed, uint64_t count, uint64_t flags);

/* Takes the oldest piece's outcome and returns its code. It must be the client's next. */
int feed_take(struct feed *feed);
void feed_take_all(struct feed *feed);

#endif
