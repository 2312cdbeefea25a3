/* Samples in memory. A function that returns int returns 0, or reports and returns EXIT_FAILURE. */
#ifndef FFTCTL_SAMPLES_H
#define FFTCTL_SAMPLES_H

#include <fftd.h>
#include <stdbool.h>

/* Each takes an fftd_dtype. A complex sample has two parts. */
size_t samples_part_bytes(uint32_t dtype);
size_t samples_parts(uint32_t dtype);

/* Read and write an array as its parts, one after another. */
double samples_get(uint32_t dtype, const void *array, uint64_t part);
void samples_set(uint32_t dtype, void *array, uint64_t part, double value);

enum sharing {
    SHARING_NEVER,
    SHARING_IF_ALLOWED, /* ordinary memory once the daemon's quota is used up */
    SHARING_ALWAYS
};

/* Room for `count` jobs' inputs and as many outputs. */
struct samples {
    char *input, *output;
    bool shared;
};

int samples_allocate(struct samples *samples, fftd_client *client, const struct fftd_layout *layout,
                     uint64_t count, enum sharing sharing);

/* Call it after fftd_close(), which ends the jobs and frees shared memory. Accepts zeroes. */
void samples_release(struct samples *samples);

#endif
