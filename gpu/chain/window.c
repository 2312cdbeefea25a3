#include "gpu/chain/window.h"

#include <float.h>
#include <math.h>

#include "protocol/spec.h"

#define MOST_TERMS 5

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
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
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

static double divisor(const struct window_key *key, double peak, uint64_t count)
{
    long double sum = 0;
    for (uint64_t i = 0; i < count && key->norm; i++) {
        double each = weight(key, peak, i, count);
        sum += key->norm == NORM_DENSITY ? each * each : each;
    }
    return !key->norm ? 1 : key->norm == NORM_DENSITY ? sqrt((double)sum) : (double)sum;
}

uint64_t window_bytes(const struct window_key *key, bool is_double)
{
    return (key->extent[0] + key->extent[1] + key->extent[2]) *
           (is_double ? sizeof(double) : sizeof(float));
}

void window_fill(const struct window_key *key, bool is_double, void *weights)
{
    double peak = key->name == WINDOW_KAISER ? shape(key, 0) : 1;
    uint64_t at = 0;
    for (int axis = 0; axis < STAGE_AXES; axis++) {
        uint64_t count = key->extent[axis];
        double norm = divisor(key, peak, count);
        for (uint64_t i = 0; i < count; i++, at++) {
            double each = weight(key, peak, i, count) / norm;
            if (is_double)
                ((double *)weights)[at] = each;
            else
                ((float *)weights)[at] = (float)each;
        }
    }
}
