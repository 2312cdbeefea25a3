/* A file that appears whole or not at all, even if a signal ends the program. Only one may be open
 * at a time. A function that returns int returns 0, or reports and returns EXIT_FAILURE. */
#ifndef FFTCTL_OUTPUT_FILE_H
#define FFTCTL_OUTPUT_FILE_H

#include <limits.h>
#include <stdio.h>

struct output_file {
    const char *path;
    FILE *stream;
    char destination[PATH_MAX]; /* `path` with its links followed */
};

/* Refuses `path` if it is the file that `input` reads, by any name. */
int output_file_spare(const char *path, FILE *input);

/* Keeps `path`, and refuses it if it is the file that `input` reads. A device, a pipe or a name for
 * an open descriptor is written directly. Close it even after a failure. */
int output_file_open(struct output_file *file, const char *path, FILE *input);

/* Writes to a copy of an open descriptor. Keeps `name`, for messages. */
int output_file_use(struct output_file *file, const char *name, int descriptor);

int output_file_write(struct output_file *file, const void *data, size_t bytes);

/* Puts the file in place, unless a write to its stream failed. */
int output_file_commit(struct output_file *file);

/* Discards the file if it is not committed. Accepts zeroes. */
void output_file_close(struct output_file *file);

#endif
