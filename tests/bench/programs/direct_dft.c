#include "tests/bench/programs/direct_dft.h"

#include <math.h>
#include <stdlib.h>

#include "tests/bench/programs/program.h"

#define LAST (DIRECT_DFT_AXES - 1)

void direct_dft_prepare(struct direct_dft *dft)
{
    for (int axis = 0; axis < DIRECT_DFT_AXES; axis++) {
        uint64_t length = dft->lengths[axis];
        dft->roots[axis] = program_allocate(length, sizeof(double complex));
        for (uint64_t i = 0; i < length; i++)
            dft->roots[axis][i] = cexp(2 * M_PI * (double)i / (double)length * (double complex)I);
    }
}

void direct_dft_release(struct direct_dft *dft)
{
    for (int axis = 0; axis < DIRECT_DFT_AXES; axis++)
        free(dft->roots[axis]);
    free(dft->cosines);
}

uint64_t direct_dft_width(const struct direct_dft *dft, enum direct_dft_form form)
{
    return form == DIRECT_DFT_HALF ? dft->lengths[LAST] / 2 + 1 : dft->lengths[LAST];
}

double complex direct_dft_sample(const struct direct_dft *dft, const void *array,
                                 enum direct_dft_form form, uint64_t index)
{
    if (form == DIRECT_DFT_REAL)
        return dft->is_double ? ((const double *)array)[index] : ((const float *)array)[index];
    return dft->is_double ? ((const double complex *)array)[index]
                          : ((const float complex *)array)[index];
}

/* Sums along the last axis from sample `first`. Each sample is `step` roots on from the last. */
static double complex sum_line(const struct direct_dft *dft, const void *array,
                               enum direct_dft_form form, uint64_t first, uint64_t step)
{
    const double complex *roots = dft->roots[LAST];
    uint64_t length = dft->lengths[LAST], width = direct_dft_width(dft, form), turn = 0;
    double complex sum = 0;
    for (uint64_t i = 0; i < width; i++) {
        sum += direct_dft_sample(dft, array, form, first + i) * roots[turn];
        turn += step;
        turn -= turn >= length ? length : 0;
    }
    if (form != DIRECT_DFT_HALF)
        return sum;
    /* Each bin also stands for its mirror image, but for those that are their own. */
    sum = 2 * sum - direct_dft_sample(dft, array, form, first);
    if (length % 2 == 0)
        sum -= direct_dft_sample(dft, array, form, first + length / 2) * (step % 2 ? -1 : 1);
    return sum;
}

double complex direct_dft_at(const struct direct_dft *dft, const void *array,
                             enum direct_dft_form form, int sign,
                             const uint64_t point[DIRECT_DFT_AXES])
{
    const uint64_t *lengths = dft->lengths;
    uint64_t steps[DIRECT_DFT_AXES];
    for (int axis = 0; axis < DIRECT_DFT_AXES; axis++)
        steps[axis] = sign > 0 ? point[axis] : (lengths[axis] - point[axis]) % lengths[axis];

    double complex sum = 0;
    for (uint64_t plane = 0; plane < lengths[0]; plane++) {
        for (uint64_t line = 0; line < lengths[1]; line++) {
            uint64_t first = (plane * lengths[1] + line) * direct_dft_width(dft, form);
            sum += sum_line(dft, array, form, first, steps[LAST]) *
                   dft->roots[0][plane * steps[0] % lengths[0]] *
                   dft->roots[1][line * steps[1] % lengths[1]];
        }
    }
    return form == DIRECT_DFT_HALF ? creal(sum) : sum;
}

void direct_dct_prepare(struct direct_dft *dft)
{
    uint64_t period = 4 * dft->lengths[LAST];
    dft->cosines = program_allocate(period, sizeof *dft->cosines);
    for (uint64_t i = 0; i < period; i++)
        dft->cosines[i] = cos(2 * M_PI * (double)i / (double)period);
}

/* Bin k and sample j meet at cosine k (2j + 1). */
double direct_dct_at(const struct direct_dft *dft, const void *line, bool is_inverse,
                     uint64_t point)
{
    uint64_t length = dft->lengths[LAST];
    uint64_t turn = is_inverse ? 0 : point, step = 2 * point + is_inverse;
    double sum = 0;
    for (uint64_t i = 0; i < length; i++) {
        double weight = is_inverse && i == 0 ? 1 : 2;
        sum +=
            weight * creal(direct_dft_sample(dft, line, DIRECT_DFT_REAL, i)) * dft->cosines[turn];
        turn += step;
        turn -= turn >= 4 * length ? 4 * length : 0;
    }
    return sum;
}
