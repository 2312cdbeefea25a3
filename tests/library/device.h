/* Device arrays of floats, and expressions on them. */
#ifndef TESTS_LIBRARY_DEVICE_H
#define TESTS_LIBRARY_DEVICE_H

#include "tests/library/support.h"

/* A job with this many repeats ends only when it is cancelled or lost. */
#define ENDLESS (UINT64_C(1) << 40)

/* `values` may be NULL. */
fftd_device_array *device_floats(fftd_client *client, uint64_t count, const float *values);
fftd_device_array *device_slice(const fftd_device_array *array, int64_t offset, uint64_t count,
                                int64_t stride);

/* Reads it, and fails unless it has exactly these values. */
#define assert_holds(array, ...)                                                                   \
    device_check(array, (const float[]){ __VA_ARGS__ }, sizeof((const float[]){ __VA_ARGS__ }),    \
                 __FILE__, __LINE__)
void device_check(const fftd_device_array *array, const float *wanted, size_t bytes,
                  const char *file, int line);

/* `output` = `expression` of the array `a`, which may be NULL, and the scalar `b`. */
struct assignment {
    const fftd_device_array *output;
    const char *expression;
    const fftd_device_array *a;
    double b;
    uint64_t repeats, flags, priority;
};

int device_try(fftd_client *client, struct assignment assignment, uint64_t *id);

/* The submit must succeed. It takes the members of an assignment, and gives the job's id. */
#define device_assign(client, ...)                                                                 \
    device_submit(client, (struct assignment){ .output = __VA_ARGS__ })
uint64_t device_submit(fftd_client *client, struct assignment assignment);

/* Submits steps that keep later jobs waiting until they are cancelled. */
uint64_t device_block(fftd_client *client);

/* Cancels a job that cannot have finished, and takes its outcome. */
void device_cancel(fftd_client *client, uint64_t id);

#endif
