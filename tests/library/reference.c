#include "tests/library/reference.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct array {
    uint32_t rank;
    uint64_t shape[FFTD_MAX_RANK];
    double complex *values;
};

static uint64_t product(const struct array *array, uint32_t from, uint32_t to)
{
    uint64_t count = 1;
    for (uint32_t axis = from; axis < to; axis++)
        count *= array->shape[axis];
    return count;
}

static double complex *allocate(uint64_t count)
{
    double complex *values = calloc(count + 1, sizeof *values);
    if (!values)
        abort();
    return values;
}

static double number_at(const void *numbers, bool is_double, uint64_t index)
{
    return is_double ? ((const double *)numbers)[index] : ((const float *)numbers)[index];
}

static double complex sample_at(const void *samples, bool is_double, bool is_complex, uint64_t i)
{
    if (!is_complex)
        return number_at(samples, is_double, i);
    return number_at(samples, is_double, 2 * i) + I * number_at(samples, is_double, 2 * i + 1);
}

/* What input j adds to output k, at [k * terms + j]. With `half`, a bin also stands for its mirror
 * image, and only the real part of the sum counts. */
static double complex *make_weights(const struct fftd_spec *spec, uint64_t length, uint64_t outputs,
                                    uint64_t terms, bool half)
{
    bool inverse = spec->transform == FFTD_IFFT || spec->transform == FFTD_IRFFT;
    double scale = inverse == (spec->norm == FFTD_NORM_BACKWARD) ? 1 / (double)length : 1;
    if (spec->norm == FFTD_NORM_ORTHO)
        scale = 1 / sqrt((double)length);
    double step = (inverse ? 2 : -2) * M_PI / (double)length;
    double complex *weights = allocate(outputs * terms);
    for (uint64_t k = 0; k < outputs; k++)
        for (uint64_t j = 0; j < terms; j++)
            weights[k * terms + j] = (half && j > 0 && 2 * j != length ? 2 : 1) * scale *
                                     cexp(I * step * (double)(j * k % length));
    return weights;
}

static void transform_axis(struct array *array, const struct fftd_spec *spec, uint32_t position)
{
    uint32_t axis = (uint32_t)spec->axes[position];
    bool last = position + 1 == spec->axis_count, half = last && spec->transform == FFTD_IRFFT;
    uint64_t length = spec->lengths[position], inputs = array->shape[axis];
    uint64_t outputs = last && spec->transform == FFTD_RFFT ? length / 2 + 1 : length;
    uint64_t terms = half ? length / 2 + 1 : length;
    terms = terms < inputs ? terms : inputs;
    uint64_t outer = product(array, 0, axis), inner = product(array, axis + 1, array->rank);

    double complex *weights = make_weights(spec, length, outputs, terms, half);
    double complex *result = allocate(outer * outputs * inner);
    for (uint64_t at = 0; at < outer * outputs * inner; at++) {
        const double complex *line = &array->values[at / inner / outputs * inputs * inner];
        uint64_t k = at / inner % outputs;
        double complex sum = 0;
        for (uint64_t j = 0; j < terms; j++)
            sum += line[j * inner + at % inner] * weights[k * terms + j];
        result[at] = half ? creal(sum) : sum;
    }
    free(weights);
    free(array->values);
    array->values = result;
    array->shape[axis] = outputs;
}

static double power(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

bool reference_matches(const struct fftd_spec *spec, const void *input, const void *output)
{
    bool is_double = spec->dtype == FFTD_F64 || spec->dtype == FFTD_CF64;
    bool is_complex = spec->dtype == FFTD_CF32 || spec->dtype == FFTD_CF64;
    struct array array = { .rank = spec->rank };
    memcpy(array.shape, spec->shape, sizeof array.shape);
    uint64_t count = product(&array, 0, array.rank);
    array.values = allocate(count);
    for (uint64_t i = 0; i < count; i++)
        array.values[i] = sample_at(input, is_double, is_complex, i);
    for (uint32_t position = 0; position < spec->axis_count; position++)
        transform_axis(&array, spec, position);

    count = product(&array, 0, array.rank);
    double mean_power = 0, tolerance = is_double ? 1e-13 : 1e-5;
    for (uint64_t i = 0; i < count; i++)
        mean_power += power(array.values[i]) / (double)count;
    bool right = true;
    for (uint64_t i = 0; i < count && right; i++) {
        double complex found = sample_at(output, is_double, spec->transform != FFTD_IRFFT, i);
        right = power(found - array.values[i]) <= tolerance * tolerance * mean_power;
    }
    free(array.values);
    return right;
}
