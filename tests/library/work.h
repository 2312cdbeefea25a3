/* A job with samples of its own, which checks itself. */
#ifndef TESTS_LIBRARY_WORK_H
#define TESTS_LIBRARY_WORK_H

#include "tests/library/support.h"

#define SMALL_SPEC "fft cf32 4x64"
/* 4 MiB each way: several frames, and more than a socket holds. */
#define LARGE_SPEC "fft cf64 32768x8"

/* Where its samples lie. The values below WORK_MIXES are each mix of the first two. */
enum work_memory {
    WORK_ORDINARY = 0,
    WORK_SHARED_INPUT = 1,
    WORK_SHARED_OUTPUT = 2,
    WORK_SHARED = 3,
    WORK_MIXES = 4,
    WORK_IN_PLACE = 4,
};

struct work {
    fftd_client *client;
    struct fftd_spec spec;
    struct fftd_layout layout;
    int memory;
    char *input, *output; /* each with a guard on both sides */
    void *original;
    struct fftd_job job; /* its context is the work */
    uint64_t id;
};

/* With new random input, and NaN as output. */
struct work *work_create(fftd_client *client, const char *spec, int memory);
void work_destroy(struct work *work);

/* Both must succeed. */
void work_submit(struct work *work, fftd_plan *plan, uint64_t flags);
void work_run(struct work *work);

/* Gives it new random input, and NaN as output. */
void work_renew(struct work *work);

/* Both check the result, the input and the guards. The second then destroys the work. */
void work_verify(struct work *work);
void work_check(struct work *work);

/* Waits for its outcome, which must be a success, then does work_check(). */
void work_finish(struct work *work);

/* The same for whichever job comes first. False if none does in time. */
bool work_finish_any(fftd_client *client, int timeout_ms);

/* Finishes `count` jobs, sleeping only on the client's descriptor. */
void work_finish_by_polling(fftd_client *client, int count);

#endif
