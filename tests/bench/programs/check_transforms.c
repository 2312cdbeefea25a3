/* Checks plain transforms by two kinds of direct sum.
 *
 * Random bins must equal the direct transform of the input: each depends on every input sample.
 * The direct inverse of the output must equal the input at a random sample: that depends on every
 * bin, so it finds one that is wrong, misplaced or still poisoned. Decibels have no inverse, so
 * their power must add up to that of the input instead. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/programs/check.h"
#include "tests/bench/programs/direct_dft.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"

#define BINS 2
#define MOST_SPOT_TRANSFORMS 8
#define LAST (DIRECT_DFT_AXES - 1)
/* Well above rounding, and well below the 1 / sqrt(points) that one wrong value causes. */
#define SINGLE_TOLERANCE 2e-5
#define DOUBLE_TOLERANCE 1e-11

struct transform {
    uint64_t bins[BINS];
    double complex expected[BINS];
    double power; /* of the input */
    double worst_error;
};

struct transforms_check {
    struct check base;
    const struct workload *workload;
    struct direct_dft dft;
    enum direct_dft_form input_form, output_form;
    int sign;
    double scale, typical_sample, typical_bin;
    double round_trip; /* what the direct transform and its inverse multiply a sample by */
    bool is_db, is_dct;
    uint64_t points; /* of one transform */
    uint64_t transforms_per_job, transform_count;
    uint64_t rounds;
    struct transform *transforms;
};

static void read_lengths(struct transforms_check *check)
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

static void read_transform(struct transforms_check *check)
{
    const struct fftd_spec *spec = &check->workload->spec;
    check->is_dct = spec->transform == FFTD_DCT;
    if (spec->transform != FFTD_FFT && spec->transform != FFTD_IFFT &&
        spec->transform != FFTD_RFFT && !check->is_dct)
        program_fail("--spec: only fft, ifft, rfft and dct can be checked");
    if (check->is_dct && (spec->type != 2 || spec->axis_count > 1 || spec->norm ||
                          spec->orthogonalize || spec->form))
        program_fail(
            "--spec: of the DCTs, only a plain one of type 2 along one axis can be checked");
    if ((spec->form != FFTD_FORM_PLAIN && spec->form != FFTD_FORM_DB) ||
        (spec->fftshift && spec->form != FFTD_FORM_DB))
        program_fail("--spec: only plain bins in order, and decibels, can be checked");
    check->is_db = spec->form == FFTD_FORM_DB;
    bool is_real = spec->dtype == FFTD_F32 || spec->dtype == FFTD_F64;
    bool is_inverse = spec->transform == FFTD_IFFT;
    check->input_form = is_real ? DIRECT_DFT_REAL : DIRECT_DFT_COMPLEX;
    check->output_form = spec->transform == FFTD_RFFT ? DIRECT_DFT_HALF : DIRECT_DFT_COMPLEX;
    if (check->is_dct)
        check->output_form = DIRECT_DFT_REAL;
    check->round_trip = (double)check->points * (check->is_dct ? 2 : 1);
    check->sign = is_inverse ? 1 : -1;
    check->scale = 1;
    if (spec->norm == FFTD_NORM_ORTHO)
        check->scale /= sqrt((double)check->points);
    else if (spec->norm == (is_inverse ? FFTD_NORM_BACKWARD : FFTD_NORM_FORWARD))
        check->scale /= (double)check->points;
    check->typical_sample = sqrt(SAMPLES_VARIANCE * (is_real ? 1 : 2));
    check->typical_bin = check->typical_sample * sqrt(check->round_trip) * check->scale;
}

static char *array_of(const struct transforms_check *check, const struct arrays *arrays,
                      uint64_t transform)
{
    uint64_t per_job = check->transforms_per_job;
    return arrays->at[transform / per_job] + transform % per_job * (arrays->bytes / per_job);
}

/* Picks a point in an array of this form, and returns its flat index. */
static uint64_t pick_point(const struct transforms_check *check, enum direct_dft_form form,
                           uint64_t transform, uint64_t draw, uint64_t point[DIRECT_DFT_AXES])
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

/* From a place in the output to the bin that lies there. A halved axis is never shifted. */
static void undo_fftshift(const struct transforms_check *check, uint64_t point[DIRECT_DFT_AXES])
{
    for (unsigned axis = 0; axis < DIRECT_DFT_AXES; axis++) {
        uint64_t length = check->dft.lengths[axis];
        if (axis != LAST || check->output_form != DIRECT_DFT_HALF)
            point[axis] = (point[axis] + length - length / 2) % length;
    }
}

/* From the seed and not from memory, which the daemon could have changed. */
static double complex input_sample(const struct transforms_check *check, uint64_t index)
{
    uint64_t seed = check->workload->seed;
    if (check->input_form == DIRECT_DFT_REAL)
        return samples_value(seed, index);
    return samples_value(seed, 2 * index) + samples_value(seed, 2 * index + 1) * (double complex)I;
}

static double complex direct_at(const struct transforms_check *check, const void *array,
                                bool is_inverse, const uint64_t point[DIRECT_DFT_AXES])
{
    if (check->is_dct)
        return direct_dct_at(&check->dft, array, is_inverse, point[LAST]);
    return direct_dft_at(&check->dft, array, is_inverse ? check->output_form : check->input_form,
                         is_inverse ? -check->sign : check->sign, point);
}

static void expect(void *context, uint64_t index)
{
    struct transforms_check *check = context;
    struct transform *transform = &check->transforms[index];
    const void *input = array_of(check, &check->workload->inputs, index);
    for (unsigned i = 0; i < BINS; i++) {
        uint64_t point[DIRECT_DFT_AXES];
        transform->bins[i] = pick_point(check, check->output_form, index, i, point);
        if (check->workload->spec.fftshift)
            undo_fftshift(check, point);
        transform->expected[i] = check->scale * direct_at(check, input, false, point);
    }
    double power = 0;
    for (uint64_t i = 0; i < check->points && check->is_db; i++) {
        double complex sample = input_sample(check, index * check->points + i);
        power += creal(sample * conj(sample));
    }
    transform->power = power;
}

static void judge(struct transforms_check *check, uint64_t transform, const char *what,
                  uint64_t position, double error)
{
    if (!(error <= (check->dft.is_double ? DOUBLE_TOLERANCE : SINGLE_TOLERANCE)))
        program_fail("wrong result in job %" PRIu64 ", transform %" PRIu64 ": %s %" PRIu64
                     " has a relative error of %.3g%s",
                     transform / check->transforms_per_job, transform % check->transforms_per_job,
                     what, position, error, isnan(error) ? " (is some output unwritten?)" : "");
    check->transforms[transform].worst_error =
        fmax(check->transforms[transform].worst_error, error);
}

static double power_of_db(const struct transforms_check *check, const void *output, uint64_t bin)
{
    return exp(creal(direct_dft_sample(&check->dft, output, DIRECT_DFT_REAL, bin)) * M_LN10 / 10);
}

static void check_bins(struct transforms_check *check, uint64_t index)
{
    const struct transform *transform = &check->transforms[index];
    const void *output = array_of(check, &check->workload->outputs, index);
    for (unsigned i = 0; i < BINS; i++) {
        uint64_t bin = transform->bins[i];
        double complex expected = transform->expected[i];
        double complex difference =
            check->is_db
                ? sqrt(power_of_db(check, output, bin)) - cabs(expected)
                : direct_dft_sample(&check->dft, output, check->output_form, bin) - expected;
        judge(check, index, "bin", bin, cabs(difference) / check->typical_bin);
    }
}

static void check_inverse(struct transforms_check *check, uint64_t index, const void *output)
{
    uint64_t point[DIRECT_DFT_AXES];
    uint64_t sample = pick_point(check, check->input_form, index, BINS + check->rounds, point);
    double complex inverse =
        direct_at(check, output, true, point) / (check->round_trip * check->scale);
    double complex expected = input_sample(check, index * check->points + sample);
    judge(check, index, "the inverse at sample", sample,
          cabs(inverse - expected) / check->typical_sample);
}

static void check_power(struct transforms_check *check, uint64_t index, const void *output)
{
    uint64_t length = check->dft.lengths[LAST], lines = check->points / length;
    uint64_t width = direct_dft_width(&check->dft, check->output_form);
    double power = 0;
    for (uint64_t line = 0; line < lines; line++) {
        for (uint64_t i = 0; i < width; i++) {
            bool has_mirror = check->output_form == DIRECT_DFT_HALF && i > 0 && 2 * i != length;
            power += power_of_db(check, output, line * width + i) * (has_mirror ? 2 : 1);
        }
    }
    power /= (double)check->points * check->scale * check->scale;
    judge(check, index, "the power of all bins up to", lines * width,
          fabs(power / check->transforms[index].power - 1));
}

static void check_transform(void *context, uint64_t index)
{
    struct transforms_check *check = context;
    const void *output = array_of(check, &check->workload->outputs, index);
    check_bins(check, index);
    (check->is_db ? check_power : check_inverse)(check, index, output);
}

static void check_all(struct check *base)
{
    struct transforms_check *check = (struct transforms_check *)base;
    parallel_for(check->transform_count, check_transform, check);
    check->rounds++;
    base->checked += check->transform_count;
    for (uint64_t i = 0; i < check->transform_count; i++)
        base->worst_error = fmax(base->worst_error, check->transforms[i].worst_error);
}

static uint64_t spot_count(const struct transforms_check *check)
{
    uint64_t per_job = check->transforms_per_job;
    return per_job < MOST_SPOT_TRANSFORMS ? per_job : MOST_SPOT_TRANSFORMS;
}

/* Spots are spread evenly over a job, and end with its last transform. */
static uint64_t spot_transform(const struct transforms_check *check, uint64_t buffer, uint64_t spot)
{
    uint64_t per_job = check->transforms_per_job;
    return buffer * per_job + (spot + 1) * per_job / spot_count(check) - 1;
}

static void poison_spots(struct check *base, uint64_t buffer)
{
    struct transforms_check *check = (struct transforms_check *)base;
    size_t bytes = (check->dft.is_double ? sizeof(double) : sizeof(float)) *
                   (check->is_db || check->is_dct ? 1 : 2);
    for (uint64_t spot = 0; spot < spot_count(check); spot++) {
        uint64_t index = spot_transform(check, buffer, spot);
        char *output = array_of(check, &check->workload->outputs, index);
        for (unsigned i = 0; i < BINS; i++)
            memset(output + check->transforms[index].bins[i] * bytes, SAMPLES_POISON_BYTE, bytes);
    }
}

static void check_spots(struct check *base, uint64_t buffer)
{
    struct transforms_check *check = (struct transforms_check *)base;
    for (uint64_t spot = 0; spot < spot_count(check); spot++)
        check_bins(check, spot_transform(check, buffer, spot));
}

static void destroy(struct check *base)
{
    struct transforms_check *check = (struct transforms_check *)base;
    direct_dft_release(&check->dft);
    free(check->transforms);
    free(check);
}

struct check *check_transforms_create(const struct workload *workload)
{
    struct transforms_check *check = program_allocate(1, sizeof *check);
    check->base = (struct check){
        .all = check_all, .poison_spots = poison_spots, .spots = check_spots, .destroy = destroy
    };
    check->workload = workload;
    read_lengths(check);
    read_transform(check);
    (check->is_dct ? direct_dct_prepare : direct_dft_prepare)(&check->dft);
    check->transform_count = workload->buffer_count * check->transforms_per_job;
    check->transforms = program_allocate(check->transform_count, sizeof *check->transforms);
    parallel_for(check->transform_count, expect, check);
    return &check->base;
}
