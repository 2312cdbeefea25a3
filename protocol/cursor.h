/* How far a stream has come, and so what each piece gives. Both ends of a connection keep one. */
#ifndef PROTOCOL_CURSOR_H
#define PROTOCOL_CURSOR_H

#include <limits.h>

#include "protocol/common/sizes.h"
#include "protocol/geometry.h"

/* A stretch is the samples since the start, the last flush or the last gap. */
struct cursor {
    struct slide slide;
    struct layout layout; /* of a result, but for its length */
    uint64_t planes;      /* channels that each have a run of their own in a piece */
    uint64_t sample_bits; /* of one instant in one plane */
    uint64_t group;       /* steps to a row; 0: all until a flush */
    uint64_t grid;        /* a stretch's first step starts at a multiple of this index */
    struct packets packets;

    /* A filter, or `overlap_add`, gives samples. Before decimating and averaging, a stretch of n
     * gives n * expansion + tail, of which at most `most_held` are ever held back. */
    bool is_filter;
    uint64_t expansion, decimation, average, most_held;
    int64_t tail;

    uint64_t start, seen, steps; /* the stretch's first index, its samples, and its steps so far */
    uint64_t open_steps, open_first; /* of the row that is not yet complete */
};

struct piece {
    uint64_t count; /* of samples */
    uint64_t lost;  /* samples after these */
    bool flush;
};

/* What a piece sets off. Its signal is `carried` samples from earlier pieces, then its own. */
struct advance {
    uint64_t carried;
    int64_t lead;    /* as in struct slide, for that signal */
    uint64_t origin; /* the index of that signal's first sample */
    uint64_t steps, open_steps;
    uint64_t past_steps; /* of the stretch, before these */
    bool ends_row;       /* even an incomplete one */
    uint64_t kept;       /* the last samples of the signal, which later steps need */

    uint64_t first;       /* the index of the first sample that the first row covers */
    uint64_t rows;        /* or a filter's samples; 0: no result */
    uint64_t last_frames; /* in the last row of a reduction */
    struct layout layout; /* its input_bytes are the piece's */
};

/* The bytes of so many samples in one plane, without packets' headers. */
static inline uint64_t cursor_bytes(const struct cursor *cursor, uint64_t count)
{
    return saturated_product(count, cursor->sample_bits) / CHAR_BIT;
}

/* The fewest samples that fill whole bytes in a plane. */
static inline uint64_t cursor_granule(const struct cursor *cursor)
{
    return units_in_whole_bytes(cursor->sample_bits);
}

/* The bytes of a piece's input. It refuses a count that makes no whole bytes or packets. */
int cursor_input_bytes(const struct cursor *cursor, uint64_t count, uint64_t *bytes,
                       struct fault *fault);

/* Resolves the spec of a stream, whatever size it gives the stream's axis. `first` is the index of
 * the first sample to come. */
int cursor_open(struct cursor *cursor, struct spec *spec, uint64_t first, struct fault *fault);

/* After a failure the cursor is unchanged. */
int cursor_advance(struct cursor *cursor, const struct piece *piece, struct advance *advance,
                   struct fault *fault);

/* The bytes of a result of so many rows, or of a filter's samples. */
int cursor_result_bytes(const struct cursor *cursor, uint64_t rows, uint64_t *bytes,
                        struct fault *fault);

/* The most bytes that a piece of `count` samples can give, wherever it comes. */
int cursor_most_bytes(const struct cursor *cursor, uint64_t count, uint64_t *bytes,
                      struct fault *fault);

#endif
