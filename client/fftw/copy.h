/* Copies between arrays of any strides, on several threads if they are large. */
#ifndef CLIENT_FFTW_COPY_H
#define CLIENT_FFTW_COPY_H

#include <fftd.h>
#include <stdbool.h>

/* Where an array's elements lie, from the first. */
struct array_layout {
    unsigned rank;
    size_t element_bytes;
    size_t shape[FFTD_MAX_RANK];
    ptrdiff_t strides[FFTD_MAX_RANK]; /* in bytes */
    size_t bytes;                     /* of the elements alone */
    bool is_dense;                    /* in C order, with no gaps */
};

/* `packed` holds the elements in C order. Neither function touches the gaps of `strided`. */
void copy_gather(const struct array_layout *layout, const void *strided, void *packed);
void copy_scatter(const struct array_layout *layout, const void *packed, void *strided);
void copy_bytes(void *to, const void *from, size_t bytes);

/* How many threads may help one that copies. */
unsigned copy_helper_limit(void);

#endif
