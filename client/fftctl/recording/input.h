/* The bytes of a file or a pipe, read forwards. A function that returns int returns 0, or reports
 * and returns an exit status. One that returns ssize_t returns a count, or reports and returns -1.
 */
#ifndef FFTCTL_INPUT_H
#define FFTCTL_INPUT_H

#include "client/fftctl/recording/recording.h"

/* How far input_peek() can see. Every pipe holds this much. */
#define INPUT_PEEK_BYTES 4096

/* "-" is standard input. Keeps `path`. */
int input_open(struct recording *recording, const char *path);

/* Reads once: at most `room` bytes, and 0 only at the end. */
ssize_t input_read(struct recording *recording, void *target, size_t room);
/* Gives fewer than `bytes` only at the end. */
ssize_t input_read_all(struct recording *recording, void *target, size_t bytes);
/* Passes over `bytes`, or up to the end. `position` tells which. */
int input_skip(struct recording *recording, uint64_t bytes);

/* Copies the next bytes without consuming them, and returns how many there were. On a pipe it
 * waits for them. A device cannot be peeked at, and gives 0. */
size_t input_peek(const struct recording *recording, void *target, size_t bytes);

/* Turns a pipe into a temporary file, for a format that must seek. Does nothing to a file. */
int input_make_seekable(struct recording *recording);

#endif
