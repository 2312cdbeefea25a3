/* Device arrays. The daemon knows only their memory; each fftd_device_array is a view of some. */
#ifndef CLIENT_LIBRARY_CALLS_DEVICE_ARRAY_H
#define CLIENT_LIBRARY_CALLS_DEVICE_ARRAY_H

#include "client/library/calls/client.h"
#include "protocol/view.h"

/* Only the handle and the list change after it is made, so the rest needs no lock. */
struct device_memory {
    struct handle handle;
    fftd_client *client;
    struct view whole;
    LIST_HEAD(, fftd_device_array) views; /* each has a reference to the handle */
    bool is_destroyed;                    /* it has had views, and only jobs keep it now */
};

/* Only the link changes after it is made. */
struct fftd_device_array {
    struct device_memory *memory;
    LIST_ENTRY(fftd_device_array) link;
    struct view view;
    bool is_dense, is_whole;
    uint64_t bytes; /* of its samples, were they packed */
};

/* Adds the wire's form of a view. It needs no lock. */
void device_array_write(const fftd_device_array *array, const char *key, struct writer *writer);

#endif
