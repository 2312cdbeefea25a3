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
    const char *format;              /* or NULL */
    int64_t channels, axis, capture; /* or RECORDING_UNSET */
    bool iq, has_frequency;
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
    uint64_t file_bytes;

    struct encoding encoding;
    uint64_t channels;
    uint64_t length;     /* samples of each channel, or RECORDING_UNKNOWN */
    double rate;         /* 0: unknown */
    double frequency;    /* of bin 0 */
    double offset, gain; /* a sample is (raw - offset) * gain */
    bool has_axes;

    /* A format sets these. `read` gives at most `room` bytes, which is at least a sample of each
     * channel; 0 at the end; or -1 after a report. */
    ssize_t (*read)(struct recording *recording, void *target, size_t room);
    void (*close)(struct recording *recording);
    void *state;

    struct span *spans;
    size_t span_count, next_span;
    uint64_t span_left;
    uint8_t *partial; /* the start of a sample whose rest has not come */
    size_t partial_bytes;
    uint64_t samples_read;
    bool ended;
    char data_path[PATH_MAX];
};

/* "-" is standard input. Keeps `path`. Close it even after a failure. */
int recording_open(struct recording *recording, const char *path,
                   const struct recording_hints *hints);
void recording_close(struct recording *recording);

/* Reads once, and gives 0 to `most` samples of each channel in the type of encoding_dtype(). */
int recording_read(struct recording *recording, void *target, uint64_t most, uint64_t *count);

/* The rest is for the formats. */

int recording_open_file(struct recording *recording, const char *path);
/* Maps the range of an integer encoding to about -1 to 1. */
void recording_use_full_scale(struct recording *recording);
/* Reads the samples as they lie in these spans, of which it takes a copy. A pipe has one, which
 * starts wherever the pipe is. */
int recording_use_spans(struct recording *recording, const struct span *spans, size_t count);

struct recording_format {
    int (*open)(struct recording *recording, const struct recording_hints *hints);
};

int array_open(struct recording *recording, const struct recording_hints *hints);
int sigmf_open(struct recording *recording, const char *path, const struct recording_hints *hints);
extern const struct recording_format sound_format; /* in the module "sound" */

#endif
