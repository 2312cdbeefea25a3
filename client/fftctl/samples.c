#include "client/fftctl/samples.h"

#include <stdlib.h>
#include <unistd.h>

#include "client/fftctl/report.h"

#define ALIGNMENT 256

size_t samples_part_bytes(uint32_t dtype)
{
    return dtype == FFTD_F64 || dtype == FFTD_CF64 ? sizeof(double) : sizeof(float);
}

size_t samples_parts(uint32_t dtype)
{
    return dtype == FFTD_CF32 || dtype == FFTD_CF64 ? 2 : 1;
}

double samples_get(uint32_t dtype, const void *array, uint64_t part)
{
    if (samples_part_bytes(dtype) == sizeof(double))
        return ((const double *)array)[part];
    return ((const float *)array)[part];
}

void samples_set(uint32_t dtype, void *array, uint64_t part, double value)
{
    if (samples_part_bytes(dtype) == sizeof(double))
        ((double *)array)[part] = value;
    else
        ((float *)array)[part] = (float)value;
}

int samples_allocate(struct samples *samples, fftd_client *client, const struct fftd_layout *layout,
                     uint64_t count, enum sharing sharing)
{
    /* The kernel may grant more than there is, and then kill the process that touches it. */
    double needed = (double)count * (double)(layout->input_bytes + layout->output_bytes);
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
