#include "tests/bench/programs/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/direct_dft.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"

#define BINS 2
#define LAST (DIRECT_DFT_AXES - 1)
/* Well above rounding, and well below the 1 / sqrt(points) that one wrong value causes. */
#define SINGLE_TOLERANCE 2e-5
#define DOUBLE_TOLERANCE 1e-11

struct transform {
    uint64_t bins[BINS];
    double complex expected[BINS];
    double worst_error;
};

struct check {
    const struct workload *workload;
    struct direct_dft dft;
    enum direct_dft_form input_form, output_form;
    int sign;
    double scale;
    uint64_t points; /* of one transform */
    uint64_t transforms_per_job, transform_count;
    uint64_t rounds;
    struct transform *transforms;
};

static void read_lengths(struct check *check)
{
    const struct fftd_spec *spec = &check->workload->spec;
    uint32_t axis_count = spec->axis_count ? spec->axis_count : 1;
    uint32_t first_axis = spec->rank - axis_count;
    check->dft = (struct direct_dft){ .lengths = { 1, 1, 1 },
                                      .is_double = workload_is_double(check->workload) };
    check->points = check->transforms_per_job = 1;
    for (uint32_t axis = 0; axis < first_axis; axis++)
        check->transforms_per_job *= spec->shape[axis];
    for (uint32_t i = 0; i < axis_count; i++) {
        int64_t listed = spec->axis_count ? spec->axes[i] : -1;
        uint64_t length = spec->shape[first_axis + i];
        if ((listed + spec->rank) % spec->rank != first_axis + i ||
            (spec->lengths[i] && spec->lengths[i] != length))
            program_fail("--spec: only whole trailing axes, in order, can be checked");
        check->dft.lengths[DIRECT_DFT_AXES - axis_count + i] = length;
        check->points *= length;
    }
}

static void read_transform(struct check *check)
{
    const struct fftd_spec *spec = &check->workload->spec;
    if (spec->transform != FFTD_FFT && spec->transform != FFTD_IFFT && spec->transform != FFTD_RFFT)
        program_fail("--spec: only fft, ifft and rfft can be checked");
    bool is_real = spec->dtype == FFTD_F32 || spec->dtype == FFTD_F64;
    bool is_inverse = spec->transform == FFTD_IFFT;
    check->input_form = is_real ? DIRECT_DFT_REAL : DIRECT_DFT_COMPLEX;
    check->output_form = spec->transform == FFTD_RFFT ? DIRECT_DFT_HALF : DIRECT_DFT_COMPLEX;
    check->sign = is_inverse ? 1 : -1;
    check->scale = 1;
    if (spec->norm == FFTD_NORM_ORTHO)
        check->scale /= sqrt((double)check->points);
    else if (spec->norm == (is_inverse ? FFTD_NORM_BACKWARD : FFTD_NORM_FORWARD))
        check->scale /= (double)check->points;
}

static const void *array_of(const struct check *check, const struct arrays *arrays,
                            uint64_t transform)
{
    uint64_t per_job = check->transforms_per_job;
    return arrays->at[transform / per_job] + transform % per_job * (arrays->bytes / per_job);
}

/* Picks a point in an array of this form, and returns its flat index. */
static uint64_t pick_point(const struct check *check, enum direct_dft_form form, uint64_t transform,
                           uint64_t draw, uint64_t point[DIRECT_DFT_AXES])
{
    uint64_t seed = samples_random(~check->workload->seed, draw), index = 0;
    for (unsigned axis = 0; axis < DIRECT_DFT_AXES; axis++) {
        uint64_t size =
            axis == LAST ? direct_dft_width(&check->dft, form) : check->dft.lengths[axis];
        point[axis] = samples_random(seed, transform * DIRECT_DFT_AXES + axis) % size;
        index = index * size + point[axis];
    }
    return index;
}

static void expect_bins(void *context, uint64_t index)
{
    struct check *check = context;
    struct transform *transform = &check->transforms[index];
    const void *input = array_of(check, &check->workload->inputs, index);
    for (unsigned i = 0; i < BINS; i++) {
        uint64_t point[DIRECT_DFT_AXES];
        transform->bins[i] = pick_point(check, check->output_form, index, i, point);
        transform->expected[i] =
            check->scale * direct_dft_at(&check->dft, input, check->input_form, check->sign, point);
    }
}

struct check *check_create(const struct workload *workload)
{
    struct check *check = program_allocate(1, sizeof *check);
    check->workload = workload;
    read_lengths(check);
    read_transform(check);
    direct_dft_prepare(&check->dft);
    check->transform_count = workload->job_count * check->transforms_per_job;
    check->transforms = program_allocate(check->transform_count, sizeof *check->transforms);
    parallel_for(check->transform_count, expect_bins, check);
    return check;
}

void check_destroy(struct check *check)
{
    direct_dft_release(&check->dft);
    free(check->transforms);
    free(check);
}

/* From the seed and not from memory, which the daemon could have changed. */
static double complex input_sample(const struct check *check, uint64_t index)
{
    uint64_t seed = check->workload->seed;
    if (check->input_form == DIRECT_DFT_REAL)
        return samples_value(seed, index);
    return samples_value(seed, 2 * index) + samples_value(seed, 2 * index + 1) * (double complex)I;
}

static void judge(struct check *check, uint64_t transform, const char *what, uint64_t position,
                  double error)
{
    if (!(error <= (check->dft.is_double ? DOUBLE_TOLERANCE : SINGLE_TOLERANCE)))
        program_fail("wrong result in job %" PRIu64 ", transform %" PRIu64 ": %s %" PRIu64
                     " has a relative error of %.3g%s",
                     transform / check->transforms_per_job, transform % check->transforms_per_job,
                     what, position, error, isnan(error) ? " (is some output unwritten?)" : "");
    check->transforms[transform].worst_error =
        fmax(check->transforms[transform].worst_error, error);
}

static void check_transform(void *context, uint64_t index)
{
    struct check *check = context;
    const struct transform *transform = &check->transforms[index];
    const void *output = array_of(check, &check->workload->outputs, index);
    double typical_sample = sqrt(SAMPLES_VARIANCE * (check->input_form == DIRECT_DFT_REAL ? 1 : 2));
    double typical_bin = typical_sample * sqrt((double)check->points) * check->scale;

    for (unsigned i = 0; i < BINS; i++) {
        uint64_t bin = transform->bins[i];
        double complex found = direct_dft_sample(&check->dft, output, check->output_form, bin);
        judge(check, index, "bin", bin, cabs(found - transform->expected[i]) / typical_bin);
    }

    uint64_t point[DIRECT_DFT_AXES];
    uint64_t sample = pick_point(check, check->input_form, index, BINS + check->rounds, point);
    double complex inverse =
        direct_dft_at(&check->dft, output, check->output_form, -check->sign, point) /
        ((double)check->points * check->scale);
    judge(check, index, "the inverse at sample", sample,
          cabs(inverse - input_sample(check, index * check->points + sample)) / typical_sample);
}

void check_outputs(struct check *check)
{
    parallel_for(check->transform_count, check_transform, check);
    check->rounds++;
}

void check_print(const struct check *check)
{
    double worst = 0;
    for (uint64_t i = 0; i < check->transform_count; i++)
        worst = fmax(worst, check->transforms[i].worst_error);
    printf("\"checked\": %" PRIu64 ", \"worst_error\": %.3g",
           check->rounds * check->transform_count, worst);
}
