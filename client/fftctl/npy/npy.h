/* NumPy's .npy files. A function that returns int returns 0, or reports and returns EXIT_FAILURE.
 */
#ifndef FFTCTL_NPY_H
#define FFTCTL_NPY_H

#include <fftd.h>
#include <stdbool.h>
#include <stdio.h>

#include "client/fftctl/encoding.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_BYTES 6

struct npy_header {
    struct encoding encoding;
    bool fortran_order;
    uint32_t rank;
    uint64_t shape[FFTD_MAX_RANK];
    uint64_t data_bytes;
};

struct npy_reader {
    const char *path;
    FILE *stream;
    struct npy_header header;
    uint32_t dtype; /* the fftd_dtype that scipy.fft would promote the elements to */
    uint64_t bytes_read;
};

/* Leaves `stream` at the first element. `path` is for messages. It neither seeks nor needs a
 * descriptor, so a stream from fmemopen() parses a buffer. */
int npy_read_header(FILE *stream, const char *path, struct npy_header *header);

/* Fails if the `present` bytes after the header are too few, and warns if they are too many. */
int npy_check_size(const char *path, const struct npy_header *header, uint64_t present);

/* The reader keeps `path`, which may name a pipe. Close it even after a failure. */
int npy_open(struct npy_reader *reader, const char *path);
void npy_close(struct npy_reader *reader);

/* Reads the next `count` elements, as the reader's dtype and in C order. A file in Fortran order
 * must be read in one call. */
int npy_read(struct npy_reader *reader, uint64_t count, void *target);

/* Starts a file for the layout's output, whose bytes follow as they are. Errors show in ferror().
 */
void npy_write_header(FILE *stream, const struct fftd_layout *layout);

#endif
