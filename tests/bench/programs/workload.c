#include "tests/bench/programs/workload.h"

#include <stdlib.h>

#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"

#define ALIGNMENT 256
#define LEAST_BYTES_FOR_THREADS (1 << 20)

void workload_require(int result, const char *call)
{
    if (result)
        program_fail("%s: %s: %s", call, fftd_error_name(result), fftd_last_error());
}

bool workload_is_double(const struct workload *workload)
{
    return workload->spec.dtype == FFTD_F64 || workload->spec.dtype == FFTD_CF64;
}

static uint64_t banks_per_side(const struct workload *workload)
{
    return workload->job_count < WORKLOAD_MAX_BANKS ? workload->job_count : WORKLOAD_MAX_BANKS;
}

/* Even banks hold inputs and odd ones outputs, for a range of jobs each. */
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
        workload_require(fftd_alloc(workload->client, (end - first) * stride, bank), "fftd_alloc");
    for (uint64_t job = first; job < end; job++)
        arrays->at[job] = (char *)*bank + (job - first) * stride;
}

void workload_open(struct workload *workload)
{
    if (!workload->spec_text)
        program_fail("--spec is missing");
    struct fftd_layout layout = { .size = sizeof layout };
    workload->spec.size = sizeof workload->spec;
    workload_require(fftd_spec_parse(workload->spec_text, &workload->spec), "--spec");
    workload_require(fftd_spec_layout(&workload->spec, &layout), "--spec");
    if (layout.input_bytes == 0)
        program_fail("--spec: an empty job has no result to check");
    workload_require(fftd_connect(NULL, &workload->client), "fftd_connect");

    uint64_t count = workload->job_count;
    workload->inputs =
        (struct arrays){ program_allocate(count, sizeof(char *)), count, layout.input_bytes };
    workload->outputs =
        (struct arrays){ program_allocate(count, sizeof(char *)), count, layout.output_bytes };
    if (count * layout.input_bytes >= LEAST_BYTES_FOR_THREADS)
        parallel_for(2 * banks_per_side(workload), allocate_bank, workload);
    else
        for (uint64_t bank = 0; bank < 2 * banks_per_side(workload); bank++)
            allocate_bank(workload, bank);
    samples_fill(&workload->inputs, workload_is_double(workload), workload->seed);
}

void workload_close(struct workload *workload)
{
    fftd_close(workload->client);
    if (workload->is_inline)
        for (uint64_t bank = 0; bank < 2 * banks_per_side(workload); bank++)
            free(workload->banks[bank]);
    free(workload->inputs.at);
    free(workload->outputs.at);
}
