#include "tests/bench/programs/workload.h"

#include <stdlib.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"

#define ALIGNMENT 256
#define LEAST_BYTES_FOR_THREADS (1 << 20)

bool workload_is_double(const struct workload *workload)
{
    return workload->spec.dtype == FFTD_F64 || workload->spec.dtype == FFTD_CF64;
}

float workload_tap(const struct workload *workload, uint64_t index)
{
    return (float)samples_value(~workload->seed, index);
}

/* The check has refused any axes but the trailing ones. */
struct workload_batch workload_as_batch(const struct workload *workload)
{
    const struct fftd_spec *spec = &workload->spec;
    struct workload_batch batch = { .is_real = spec->transform == FFTD_RFFT,
                                    .count = 1,
                                    .rank = spec->axis_count ? (int)spec->axis_count : 1,
                                    .points = 1 };
    if (spec->dtype != (batch.is_real ? FFTD_F32 : FFTD_CF32))
        program_fail("--spec: a baseline runs only fft cf32 and rfft f32");
    int first = (int)spec->rank - batch.rank;
    for (int axis = 0; axis < first; axis++)
        batch.count *= (int)spec->shape[axis];
    for (int i = 0; i < batch.rank; i++) {
        batch.lengths[i] = (int)spec->shape[first + i];
        batch.points *= batch.lengths[i];
    }
    return batch;
}

static uint64_t banks_per_side(const struct workload *workload)
{
    return workload->buffer_count < WORKLOAD_MAX_BANKS ? workload->buffer_count
                                                       : WORKLOAD_MAX_BANKS;
}

/* Even banks hold inputs and odd ones outputs, for a range of buffers each. */
static void allocate_bank(void *context, uint64_t index)
{
    struct workload *workload = context;
    const struct arrays *arrays = index % 2 ? &workload->outputs : &workload->inputs;
    uint64_t first = index / 2 * arrays->count / banks_per_side(workload);
    uint64_t end = (index / 2 + 1) * arrays->count / banks_per_side(workload);
    uint64_t stride = (arrays->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    void **bank = &workload->banks[index];
    if (workload->is_inline)
        *bank = program_allocate(end - first, stride);
    else
        *bank = driver_allocate(workload->driver, (end - first) * stride);
    for (uint64_t i = first; i < end; i++)
        arrays->at[i] = (char *)*bank + (i - first) * stride;
}

void workload_open(struct workload *workload)
{
    if (!workload->spec_text)
        program_fail("--spec is missing");
    struct fftd_layout layout = { .size = sizeof layout };
    workload->spec.size = sizeof workload->spec;
    client_require(fftd_spec_parse(workload->spec_text, &workload->spec), "--spec");
    client_require(fftd_spec_layout(&workload->spec, &layout), "--spec");
    if (layout.input_bytes == 0)
        program_fail("--spec: an empty job has no result to check");
    /* A piece needs room for the rows that it completes, and for one that a flush would add. */
    if (workload->is_stream)
        layout.output_bytes *= 2;
    workload->driver = driver_open(workload);

    uint64_t count = workload->buffer_count;
    workload->inputs =
        (struct arrays){ program_allocate(count, sizeof(char *)), count, layout.input_bytes };
    workload->outputs =
        (struct arrays){ program_allocate(count, sizeof(char *)), count, layout.output_bytes };
    if (count * layout.input_bytes >= LEAST_BYTES_FOR_THREADS)
        parallel_for(2 * banks_per_side(workload), allocate_bank, workload);
    else
        for (uint64_t bank = 0; bank < 2 * banks_per_side(workload); bank++)
            allocate_bank(workload, bank);
    enum samples_type type = workload_is_double(workload) ? SAMPLES_DOUBLE : SAMPLES_FLOAT;
    samples_fill(&workload->inputs, workload->spec.dtype == FFTD_CU8 ? SAMPLES_BYTE : type,
                 workload->seed);
}

void workload_close(struct workload *workload)
{
    driver_close(workload->driver);
    if (workload->is_inline)
        for (uint64_t bank = 0; bank < 2 * banks_per_side(workload); bank++)
            free(workload->banks[bank]);
    free(workload->inputs.at);
    free(workload->outputs.at);
}
