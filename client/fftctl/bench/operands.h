/* Random samples and resident arrays for any spec. */
#ifndef FFTCTL_OPERANDS_H
#define FFTCTL_OPERANDS_H

#include <fftd.h>

/* Fills memory with finite samples of any type, drawn by erand48() and its kin. */
void operands_fill(uint32_t dtype, void *memory, uint64_t bytes, unsigned short seed[3]);

/* The rest take a spec from fftd_spec_parse(). Each returns 0, or reports and returns its status.
 */

/* Uploads the filter, window and tuning that the spec needs, and sets them in it. */
int operands_upload(fftd_client *client, struct fftd_spec *spec, unsigned short seed[3]);

/* The input bytes of a piece of `count` samples, for a stream's spec, whose axis has size 0. */
int operands_piece_bytes(const struct fftd_spec *spec, uint64_t count, uint64_t *bytes);

#endif
