#include "client/fftctl/samples.h"

#include <stdlib.h>
#include <unistd.h>

#include "client/fftctl/report.h"

#define ALIGNMENT 256

int samples_allocate(struct samples *samples, fftd_client *client, const struct fftd_layout *layout,
                     uint64_t count, enum sharing sharing)
{
    /* The kernel may grant more than there is, and then kill the process that touches it. */
    double needed = (double)count * ((double)layout->input_bytes + (double)layout->output_bytes);
    double ram = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (needed > ram)
        return report_failure("the samples need %.1f GB of memory, and this machine has %.1f GB",
                              needed / 1e9, ram / 1e9);
    size_t output_offset = (count * layout->input_bytes / ALIGNMENT + 1) * ALIGNMENT;
    size_t bytes = output_offset + count * layout->output_bytes;

    void *memory = NULL;
    if (sharing != SHARING_NEVER) {
        int error = fftd_alloc(client, bytes, &memory);
        bool over_quota = error == FFTD_LIMIT || error == FFTD_TOO_LARGE;
        if (error && !(over_quota && sharing == SHARING_IF_ALLOWED))
            return report_library(error);
        samples->shared = !error;
    }
    samples->input = samples->shared ? memory : calloc(1, bytes);
    if (!samples->input)
        return report_failure("out of memory for %zu bytes of samples", bytes);
    samples->output = samples->input + output_offset;
    return 0;
}

void samples_release(struct samples *samples)
{
    if (!samples->shared)
        free(samples->input);
    *samples = (struct samples){ 0 };
}
