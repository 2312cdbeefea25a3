/* Finds the samples among a WAV file's chunks, in one pass, so a file and a pipe are read alike.
 *
 * The size of a data chunk cannot be trusted. It wraps at 4 GiB, it is stale or 0 if the recorder
 * was killed, and it is a placeholder if the writer could not seek. So it is taken only as the next
 * place to look for the end: if neither another chunk nor the end of the file is there, the samples
 * go on, and the next place to look is 4 GiB further. */
#ifndef FFTCTL_RIFF_H
#define FFTCTL_RIFF_H

#include "client/fftctl/recording/recording.h"

/* What the chunk "fmt " says. */
struct riff_layout {
    uint32_t tag; /* of an extensible file, its subformat's */
    uint32_t channels, rate, block_bytes, bits;
    uint32_t big_endian;
};

/* Starts as zeroes. */
struct riff {
    struct riff_layout layout;
    bool big_endian;
    uint64_t end;        /* of the RIFF chunk, by its header */
    uint64_t wide_bytes; /* the data chunk's size in an RF64 file */
    uint64_t declared;   /* the size of the latest data chunk */
    bool in_data, has_data, has_overrun;
};

/* Gives the layout if the input is a WAV file with one near its start. Consumes nothing. */
bool riff_peek_layout(const struct recording *recording, struct riff_layout *layout);

/* Moves to the next run of samples, and gives the most bytes that it may have, or 0 at the end.
 * The caller consumes the run before the next call. Sets the recording's tuning on the way.
 * Returns 0, or reports and returns EXIT_FAILURE. */
int riff_next_run(struct riff *riff, struct recording *recording, uint64_t *bytes);

/* Call it if the input ends inside a run. It warns unless the size was a placeholder. */
void riff_note_early_end(const struct riff *riff, const struct recording *recording);

/* Whether this is a size that writers give when they do not know the real one. */
bool riff_is_placeholder(uint64_t size);

/* The size of a chunk of tags that ends exactly where these bytes do, or 0. A writer that cannot
 * seek may add one after samples that it never counted. */
size_t riff_trailer_bytes(const uint8_t *bytes, size_t size);

#endif
