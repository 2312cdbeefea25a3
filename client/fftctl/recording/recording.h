/* A signal from a file or a pipe, read from start to end with its channels interleaved. A function
 * that returns int returns 0, or reports and returns an exit status. */
#ifndef FFTCTL_RECORDING_H
#define FFTCTL_RECORDING_H

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

#include "client/fftctl/encoding.h"

#define RECORDING_UNKNOWN UINT64_MAX
#define RECORDING_MAX_CHANNELS 65536
#define RECORDING_UNSET INT64_MIN

/* What the user says about the file. */
struct recording_hints {
    const char *format;                    /* or NULL */
    int64_t channels, axis, capture, skip; /* or RECORDING_UNSET */
    int64_t packet, packet_header;         /* bytes, or 0 */
    bool iq, has_frequency, has_rate;
};

/* Bytes of the file that hold samples. */
struct span {
    uint64_t start, bytes;
};

struct recording {
    const char *name; /* for messages */
    FILE *stream;     /* unbuffered */
    FILE *metadata;   /* the other file of a pair, or NULL */
    bool live;        /* not a regular file: it cannot be read again */
    uint64_t file_bytes, position;
    /* If set, it gives the input's bytes, which are those of a member of an archive. */
    ssize_t (*unpack)(struct recording *recording, void *target, size_t room);

    struct encoding encoding;
    uint64_t channels;
    uint64_t length;           /* samples of each channel, or RECORDING_UNKNOWN */
    double rate;               /* 0: unknown */
    double frequency;          /* of bin 0 */
    double offset, gain;       /* a sample is (raw - offset) * gain */
    double raw_zero, raw_unit; /* raw is (what recording_read() gives - raw_zero) * raw_unit */
    bool has_axes, has_captures, has_auxi, has_named_format, is_sound;

    /* A format sets these. `read` gives at most `room` bytes, which is at least a sample of each
     * channel; 0 at the end; or -1 after a report. */
    ssize_t (*read)(struct recording *recording, void *target, size_t room);
    void (*close)(struct recording *recording);
    void *state; /* freed after `close` */

    struct span *spans;
    size_t span_count, next_span;
    uint64_t span_left;
    uint8_t
        *held; /* bytes that were read ahead, or the start of a sample whose rest has not come */
    size_t held_bytes;
    float *peaks; /* for single precision: the greatest magnitude seen in each channel */
    uint64_t samples_read;
    bool ended;
    char data_path[PATH_MAX];
};

/* "-" is standard input. Keeps `path`. Close it even after a failure. */
int recording_open(struct recording *recording, const char *path,
                   const struct recording_hints *hints);
void recording_close(struct recording *recording);

/* The fewest samples of each channel that fill whole bytes: 1, unless they are packed. */
uint64_t recording_granule(const struct recording *recording);
/* The size of `count` samples of each channel, as recording_read() gives them. */
uint64_t recording_sent_bytes(const struct recording *recording, uint64_t count);

/* Reads once, and gives 0 to `most` samples of each channel in the type of encoding_dtype(). Both
 * counts are multiples of the granule. */
int recording_read(struct recording *recording, void *target, uint64_t most, uint64_t *count);
/* Whether recording_read() has samples to give even if the input has none ready. */
bool recording_holds_samples(const struct recording *recording);

/* The rest is for the formats. */

/* Maps the range of an integer encoding to about -1 to 1. */
void recording_use_full_scale(struct recording *recording);
/* The samples of each channel in so many bytes of the file. */
uint64_t recording_samples_in(const struct recording *recording, uint64_t bytes);
/* Reads the samples as they lie in these spans, which are in rising order. Takes a copy. */
int recording_use_spans(struct recording *recording, const struct span *spans, size_t count);
ssize_t recording_read_spans(struct recording *recording, void *target, size_t room);
/* The last step of opening. Floats that start too small for single precision become doubles. */
int recording_start(struct recording *recording);

#endif
