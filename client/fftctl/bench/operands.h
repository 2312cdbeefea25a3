/* Random samples and resident arrays for any spec. */
#ifndef FFTCTL_OPERANDS_H
#define FFTCTL_OPERANDS_H

#include <fftd.h>

/* Each takes a spec from fftd_spec_parse(). One that returns int returns 0, or reports a failure.
 */

/* Fills an input with finite samples, drawn by erand48(), in packets if the spec has them. */
void operands_fill_input(const struct fftd_spec *spec, char *input, uint64_t bytes,
                         unsigned short seed[3]);

/* Uploads the filter, window and tuning that the spec needs, and sets them in it. */
int operands_upload(fftd_client *client, struct fftd_spec *spec, unsigned short seed[3]);

/* The input bytes of a piece of `count` samples, for a stream's spec, whose axis has size 0. */
int operands_piece_bytes(const struct fftd_spec *spec, uint64_t count, uint64_t *bytes);

#endif
