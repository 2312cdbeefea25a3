/* A stream of ones through a tuning and a filter of one tap. That gives a tone, whose size shows
 * the filter and whose phase shows the tuning and the index. One piece is in flight at a time. */
#ifndef TESTS_LIBRARY_TONE_H
#define TESTS_LIBRARY_TONE_H

#include <complex.h>

#include "tests/library/support.h"

enum { TONE_PIECE = 16, TONE_ROOM = 4096 };

/* A 0 leaves that as it is. Frequencies are multiples of 1/64. */
struct tone_change {
    float gain;
    double frequency;
};

struct tone {
    fftd_client *client;
    fftd_stream *stream;
    struct tone_change now;
    uint64_t position; /* of the piece in flight, or else of the next */
    struct fftd_outcome outcome;
    float complex output[TONE_ROOM];
};

fftd_array *tone_tuning(fftd_client *client, double frequency);

/* `flags` are those of the stream's options. */
struct tone tone_open(fftd_client *client, uint64_t first, uint64_t flags);

/* Only the stream keeps the new arrays, which are made with FFTD_NO_WAIT. */
void tone_push(struct tone *tone, struct tone_change change, uint64_t flags);

/* Returns the piece's code, having checked its samples if that is 0. */
int tone_take(struct tone *tone);

#endif
