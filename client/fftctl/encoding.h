/* How a file stores a sample, and the nearest type that the daemon has. */
#ifndef FFTCTL_ENCODING_H
#define FFTCTL_ENCODING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct encoding {
    char kind;            /* as in NumPy: 'b', 'i', 'u' or 'f' */
    unsigned part_bytes;  /* a complex sample has two parts */
    unsigned packed_bits; /* of a part smaller than a byte, whose `part_bytes` is 0 */
    bool is_complex, big_endian;
    bool widened; /* sent as doubles, whatever its size */
};

/* Takes SigMF's names, such as "ci16_be", and the usual others, such as "cs8" and "f32". */
bool encoding_parse(const char *name, struct encoding *encoding);

unsigned encoding_part_bits(const struct encoding *encoding);
/* A sample's size in the file, unless it is packed. */
size_t encoding_bytes(const struct encoding *encoding);
double encoding_part(const struct encoding *encoding, const uint8_t *source);

/* The fftd_dtype that holds every value of the encoding, and a sample's size in it. */
uint32_t encoding_dtype(const struct encoding *encoding);
size_t encoding_sent_bytes(const struct encoding *encoding);

/* Turns `count` samples into that type, in place. Most need no work. */
void encoding_convert(const struct encoding *encoding, void *samples, size_t count);

#endif
