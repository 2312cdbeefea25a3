/* Memory for the samples of jobs, shared with the daemon or not. */
#ifndef FFTCTL_SAMPLES_H
#define FFTCTL_SAMPLES_H

#include <fftd.h>
#include <stdbool.h>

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

/* Returns 0, or reports and returns EXIT_FAILURE. */
int samples_allocate(struct samples *samples, fftd_client *client, const struct fftd_layout *layout,
                     uint64_t count, enum sharing sharing);

/* Call it after fftd_close(), which ends the jobs and frees shared memory. Accepts zeroes. */
void samples_release(struct samples *samples);

#endif
