#include "gpu/chain/window.h"

#include <float.h>
#include <math.h>

#include "protocol/common/sizes.h"
#include "protocol/spec.h"

#define MOST_TERMS 5
/* From here on the asymptotic series reaches full precision, in fewer terms. */
#define LARGE_BESSEL_ARGUMENT 25

static const double cosine_terms[WINDOW_COUNT][MOST_TERMS] = {
    [WINDOW_BOXCAR] = { 1 },
    [WINDOW_HANN] = { 0.5, 0.5 },
    [WINDOW_HAMMING] = { 0.54, 0.46 },
    [WINDOW_BLACKMAN] = { 0.42, 0.5, 0.08 },
    [WINDOW_BLACKMANHARRIS] = { 0.35875, 0.48829, 0.14128, 0.01168 },
    [WINDOW_NUTTALL] = { 0.3635819, 0.4891775, 0.1365995, 0.0106411 },
    [WINDOW_FLATTOP] = { 0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368 },
};

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > sum * DBL_EPSILON; k++) {
        double odd = 2.0 * k - 1;
        term *= x < LARGE_BESSEL_ARGUMENT ? x * x / (4.0 * k * k) : odd * odd / (8 * k * x);
        sum += term;
    }
    return x < LARGE_BESSEL_ARGUMENT ? sum : sum * exp(x) / sqrt(2 * M_PI * x);
}

/* `x` runs from -1 at the start to 0 in the middle. Kaiser's is left to be divided by its peak. */
static double shape(const struct window_key *key, double x)
{
    double from_end = 1 - fabs(x), sum = 0;
    if (key->name == WINDOW_BARTLETT)
        return from_end;
    if (key->name == WINDOW_TUKEY)
        return from_end < key->parameter ? (1 - cos(M_PI * from_end / key->parameter)) / 2 : 1;
    if (key->name == WINDOW_KAISER)
        return bessel_i0(key->parameter * sqrt(1 - x * x));
    for (int k = 0; k < MOST_TERMS && cosine_terms[key->name][k] != 0; k++)
        sum += cosine_terms[key->name][k] * cos(M_PI * k * x);
    return sum;
}

static double weight(const struct window_key *key, double peak, uint64_t i, uint64_t count)
{
    if (count == 1)
        return 1;
    double x = (2 * (double)i - (double)count) / (double)count;
    double angle = key->taps > 1 ? M_PI * x * (double)key->taps / 2 : 0;
    return shape(key, x) / peak * (angle == 0 ? 1 : sin(angle) / angle);
}

uint64_t window_bytes(const struct window_key *key, bool is_double)
{
    return (key->extent[0] + key->extent[1] + key->extent[2]) *
           (is_double ? sizeof(double) : sizeof(float));
}

static double divisor(const struct window_maker *maker)
{
    uint32_t norm = maker->key->norm;
    return !norm ? 1 : norm == NORM_DENSITY ? sqrt((double)maker->sum) : (double)maker->sum;
}

uint64_t window_make(struct window_maker *maker, uint64_t most, void *weights)
{
    const struct window_key *key = maker->key;
    uint64_t extent = key->extent[maker->axis], count = smaller(extent - maker->index, most);
    bool sums = key->norm && !maker->has_divisor;
    double peak = key->name == WINDOW_KAISER ? shape(key, 0) : 1, norm = divisor(maker);
    for (uint64_t i = 0; i < count; i++) {
        double each = weight(key, peak, maker->index + i, extent);
        if (sums)
            maker->sum += key->norm == NORM_DENSITY ? each * each : each;
        else if (maker->is_double)
            ((double *)weights)[i] = each / norm;
        else
            ((float *)weights)[i] = (float)(each / norm);
    }
    maker->index = (maker->index + count) % extent;
    if (maker->index == 0 && sums)
        maker->has_divisor = true;
    else if (maker->index == 0)
        *maker = (struct window_maker){ key, maker->is_double, .axis = maker->axis + 1 };
    return sums ? 0 : count * (maker->is_double ? sizeof(double) : sizeof(float));
}
