/* A backend that does nothing but count the work that it is given. */
#ifndef TESTS_UNIT_METER_H
#define TESTS_UNIT_METER_H

#include "gpu/backend.h"

struct meter {
    double link_bytes;   /* both ways, with a narrow row counted as 256 bytes */
    double device_bytes; /* of the arrays that stages and FFTs go through */
    double calls;
    double depth; /* the most elements that one GPU thread goes through, one after another */
};

/* Its `struct device` is a meter, and its `struct device_fft` an fft_key. */
extern const struct backend meter_backend;

/* Addresses from here on stand for the host's memory. None is ever followed. */
#define METER_HOST_MEMORY ((char *)(UINT64_C(1) << 60))
#define METER_DEVICE_MEMORY ((char *)(UINT64_C(1) << 40))

#endif
