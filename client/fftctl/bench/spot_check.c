#include "client/fftctl/bench/spot_check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"

/* A phase factor drifts as it is multiplied along, so it is computed afresh this often. */
#define STEPS_PER_PHASE 256

/* One transformed axis, as one output element sees it. */
struct axis {
    uint64_t length; /* of the transform */
    uint64_t terms;  /* the input elements that count */
    uint64_t stride; /* of the input */
    uint64_t bin;    /* the output element's index */
    bool is_half;    /* its terms stand for their mirror images too */
};

struct sum {
    const void *input;
    uint32_t dtype;
    double sign;
    struct axis axes[FFTD_MAX_AXES];
    double energy; /* of the terms so far */
};

static double complex element_at(uint32_t dtype, const void *array, uint64_t element)
{
    if (parts_per_sample(dtype) == 1)
        return parts_get(dtype, array, element);
    return parts_get(dtype, array, 2 * element) + I * parts_get(dtype, array, 2 * element + 1);
}

static double complex phase(const struct sum *sum, const struct axis *axis, uint64_t term)
{
    uint64_t turned = (uint64_t)((__uint128_t)term * axis->bin % axis->length);
    return cexp(I * sum->sign * 2 * M_PI * (double)turned / (double)axis->length);
}

/* Sums over the first `depth` axes. */
static double complex add_terms(struct sum *sum, uint32_t depth, uint64_t start)
{
    if (depth == 0) {
        double complex value = element_at(sum->dtype, sum->input, start);
        sum->energy += creal(value) * creal(value) + cimag(value) * cimag(value);
        return value;
    }
    const struct axis *axis = &sum->axes[depth - 1];
    double complex total = 0, factor = 1, step = phase(sum, axis, 1);
    for (uint64_t term = 0; term < axis->terms; term++) {
        if (term % STEPS_PER_PHASE == 0)
            factor = phase(sum, axis, term);
        double weight = axis->is_half && term > 0 && 2 * term != axis->length ? 2 : 1;
        total += weight * factor * add_terms(sum, depth - 1, start + term * axis->stride);
        factor *= step;
    }
    return total;
}

/* Where a dimension stands among the spec's axes, or -1. */
static int position_of(const struct fftd_spec *spec, uint32_t dimension)
{
    if (spec->axis_count == 0)
        return dimension + 1 == spec->rank ? 0 : -1;
    for (uint32_t i = 0; i < spec->axis_count; i++)
        if ((uint32_t)(spec->axes[i] + (int32_t)spec->rank) % spec->rank == dimension)
            return (int)i;
    return -1;
}

static struct spot compute_spot(const struct fftd_spec *spec, const struct fftd_layout *layout,
                                const void *input, uint64_t element)
{
    bool inverse = spec->transform == FFTD_IFFT || spec->transform == FFTD_IRFFT;
    struct sum sum = { .input = input, .dtype = spec->dtype, .sign = inverse ? 1 : -1 };
    uint32_t depth = 0;
    uint64_t start = 0, stride = 1, rest = element;
    double points = 1;
    for (uint32_t dimension = spec->rank; dimension--; stride *= spec->shape[dimension]) {
        uint64_t size = spec->shape[dimension], index = rest % layout->shape[dimension];
        rest /= layout->shape[dimension];
        int position = position_of(spec, dimension);
        if (position < 0) {
            start += index * stride;
            continue;
        }
        bool is_last = (uint32_t)position + 1 >= spec->axis_count;
        bool is_half = is_last && spec->transform == FFTD_IRFFT;
        uint64_t usual_length = is_half ? 2 * (size - 1) : size;
        uint64_t length = spec->lengths[position] ? spec->lengths[position] : usual_length;
        uint64_t terms = MIN(size, is_half ? length / 2 + 1 : length);
        sum.axes[depth++] = (struct axis){ length, terms, stride, index, is_half };
        points *= (double)length;
    }

    double scale = inverse == (spec->norm == FFTD_NORM_BACKWARD) ? 1 / points : 1;
    if (spec->norm == FFTD_NORM_ORTHO)
        scale = 1 / sqrt(points);
    double complex value = scale * add_terms(&sum, depth, start);
    /* Far above rounding, and far below the size of a typical element. */
    double precision = parts_bytes_each(spec->dtype) == sizeof(float) ? 1e-4 : 1e-10;
    return (struct spot){ element, spec->transform == FFTD_IRFFT ? creal(value) : value,
                          precision * scale * sqrt(sum.energy) };
}

bool spot_check_covers(const struct fftd_spec *spec)
{
    /* The members from here on are the other stages'. Parsing clears the padding between them. */
    size_t stages = offsetof(struct fftd_spec, offset);
    struct fftd_spec plain = { .size = sizeof plain };
    bool is_fft = spec->transform == FFTD_FFT || spec->transform == FFTD_IFFT ||
                  spec->transform == FFTD_RFFT || spec->transform == FFTD_IRFFT;
    bool is_floating = spec->dtype == FFTD_F32 || spec->dtype == FFTD_F64 ||
                       spec->dtype == FFTD_CF32 || spec->dtype == FFTD_CF64;
    bool has_plain_norm = spec->norm == FFTD_NORM_BACKWARD || spec->norm == FFTD_NORM_ORTHO ||
                          spec->norm == FFTD_NORM_FORWARD;
    return is_fft && is_floating && has_plain_norm && fftd_spec_parse("fft cf32 1", &plain) == 0 &&
           memcmp((const char *)spec + stages, (const char *)&plain + stages,
                  sizeof plain - stages) == 0;
}

void spot_check_prepare(struct spot_check *check, const struct fftd_spec *spec,
                        const struct fftd_layout *layout, const void *input, unsigned short seed[3])
{
    uint64_t last = layout->output_bytes / parts_sample_bytes(layout->dtype) - 1;
    check->dtype = layout->dtype;
    for (int i = 0; i < SPOT_COUNT; i++) {
        uint64_t element = i == 0 ? 0 : i == 1 ? last : (uint64_t)(erand48(seed) * (double)last);
        check->spots[i] = compute_spot(spec, layout, input, element);
    }
}

void spot_check_poison(const struct spot_check *check, void *output)
{
    for (int i = 0; i < SPOT_COUNT; i++)
        parts_set(check->dtype, output, check->spots[i].element * parts_per_sample(check->dtype),
                  NAN);
}

int spot_check_verify(const struct spot_check *check, const void *output)
{
    for (const struct spot *spot = check->spots; spot < check->spots + SPOT_COUNT; spot++) {
        double complex value = element_at(check->dtype, output, spot->element);
        if (!(cabs(value - spot->expected) <= spot->tolerance))
            return report_failure("wrong result: element %" PRIu64 " is %g%+gi, not %g%+gi",
                                  spot->element, creal(value), cimag(value), creal(spot->expected),
                                  cimag(spot->expected));
    }
    return 0;
}
