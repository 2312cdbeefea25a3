/* Checks every sample of a short convolution against its definition, summed in double precision. */
#include "tests/bench/programs/check_values.h"
#include "tests/bench/programs/program.h"

struct check *check_convolutions_create(const struct workload *workload)
{
    const struct fftd_spec *spec = &workload->spec;
    uint64_t samples = workload->inputs.bytes / sizeof(float), taps = spec->filter_shape[0];
    uint64_t count = samples + taps - 1;
    if (spec->dtype != FFTD_F32 || spec->filter_rank != 1 || workload->is_stream ||
        workload->outputs.bytes != count * sizeof(float))
        program_fail("--spec: of convolutions, only the full one of one row of f32 can be checked");

    double *values = program_allocate(workload->buffer_count * count, sizeof *values);
    for (uint64_t buffer = 0; buffer < workload->buffer_count; buffer++) {
        const float *signal = (const void *)workload->inputs.at[buffer];
        for (uint64_t tap = 0; tap < taps; tap++) {
            double weight = workload_tap(workload, tap);
            for (uint64_t i = 0; i < samples; i++)
                values[buffer * count + tap + i] += weight * signal[i];
        }
    }
    return check_values_create(workload,
                               (struct expected_values){ .count = count, .values = values });
}
