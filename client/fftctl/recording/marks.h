/* What a file's first bytes say that it is. */
#ifndef FFTCTL_MARKS_H
#define FFTCTL_MARKS_H

#include <stddef.h>
#include <stdint.h>

/* Enough for every mark but tar's, which needs MARKS_TAR_BYTES. */
#define MARKS_BYTES 64
#define MARKS_TAR_BYTES 262

enum mark_kind {
    MARK_NONE,
    MARK_FORMAT,     /* `name` is a value of --format */
    MARK_COMPRESSED, /* `name` is a command that unpacks it to standard output */
    MARK_HEADER,     /* `name` is a kind of header that fftctl does not read */
};

struct mark {
    enum mark_kind kind;
    const char *name;
};

/* Knows only marks that samples cannot plausibly spell. */
struct mark marks_find(const uint8_t *start, size_t size);

#endif
