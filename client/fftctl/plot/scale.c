#include "client/fftctl/plot/scale.h"

#include <math.h>
#include <sys/param.h>

/* Further below the peak than this lies only rounding. */
#define DEEPEST_DB 160
#define WIDEST_COLOURS_DB 100
#define NARROWEST_COLOURS_DB 20

struct axis scale_axis(struct range range, const char *unit_name, int most_ticks)
{
    struct axis axis = { .range = range, .unit = 1, .unit_name = unit_name };
    double least = (range.high - range.low) / MAX(most_ticks, 1);
    if (!isnormal(least))
        return axis;
    double decade = pow(10, floor(log10(least))), ratio = least / decade;
    axis.step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    axis.first = ceil(range.low / axis.step - 1e-9);
    axis.count = (int)fmin(floor(range.high / axis.step + 1e-9) - axis.first + 1, most_ticks + 1);
    axis.decimals = (int)fmax(ceil(-log10(axis.step) - 1e-9), 0);
    return axis;
}

static struct axis in_unit(struct range range, double unit, const char *name, int most_ticks)
{
    struct axis axis =
        scale_axis((struct range){ range.low / unit, range.high / unit }, name, most_ticks);
    axis.unit = unit;
    return axis;
}

struct axis scale_frequency_axis(const struct analysis *analysis, int most_ticks)
{
    struct range range = { analysis_frequency(analysis, -0.5),
                           analysis_frequency(analysis, (double)analysis->bins - 0.5) };
    double reach = fmax(fabs(range.low), fabs(range.high));
    if (!analysis->has_rate || reach < 2e3)
        return scale_axis(range, analysis->has_rate ? "Hz" : "cycles/sample", most_ticks);
    return reach < 1e6 ? in_unit(range, 1e3, "kHz", most_ticks)
                       : in_unit(range, 1e6, "MHz", most_ticks);
}

struct axis scale_time_axis(const struct analysis *analysis, double duration, int most_ticks)
{
    struct range range = { 0, duration };
    if (!analysis->has_rate)
        return duration < 1e6 ? scale_axis(range, "samples", most_ticks)
                              : in_unit(range, 1e6, "million samples", most_ticks);
    return duration < 1 ? in_unit(range, 1e-3, "ms", most_ticks)
                        : scale_axis(range, "s", most_ticks);
}

double scale_tick(const struct axis *axis, int index)
{
    return (axis->first + index) * axis->step;
}

struct label scale_tick_label(const struct axis *axis, int index)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f", axis->decimals, scale_tick(axis, index));
    return label;
}

double scale_part(struct range range, double value)
{
    return fmin(fmax((value - range.low) / (range.high - range.low), 0), 1);
}

double scale_decibels(double power)
{
    return 10 * log10(power);
}

double scale_column(const double *power, uint64_t bins, size_t column, size_t columns)
{
    if (bins < columns)
        return power[(2 * column + 1) * bins / (2 * columns)];
    uint64_t bin = column * bins / columns;
    double greatest = power[bin];
    for (; bin < (column + 1) * bins / columns; bin++)
        greatest = power[bin] > greatest ? power[bin] : greatest;
    return greatest;
}

/* In whole dB: from the level that `part` of the powers lie below, up to the greatest. */
static struct range measure(const double *power, size_t count, double part)
{
    double peak = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(power[i]))
            peak = fmax(peak, power[i]);
    if (peak == 0)
        return (struct range){ -DEEPEST_DB, 0 };
    double high = ceil(scale_decibels(peak));
    size_t at_depth[DEEPEST_DB + 1] = { 0 }, total = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(power[i]) && power[i] > 0) {
            at_depth[(int)fmin(ceil(high - scale_decibels(power[i])), DEEPEST_DB)]++;
            total++;
        }
    }
    int depth = DEEPEST_DB;
    for (size_t below = at_depth[depth]; depth && (double)below <= part * (double)total;)
        below += at_depth[--depth];
    return (struct range){ high - depth, high };
}

struct range scale_curve_range(const struct analysis *analysis, const double *power, size_t count)
{
    if (!isnan(analysis->low))
        return (struct range){ analysis->low, analysis->high };
    struct range range = measure(power, count, 0.005);
    return (struct range){ 10 * floor((range.low - 1) / 10), 10 * ceil((range.high + 1) / 10) };
}

struct range scale_colour_range(const struct analysis *analysis, const double *power, size_t count)
{
    if (!isnan(analysis->low))
        return (struct range){ analysis->low, analysis->high };
    struct range range = measure(power, count, 0.1);
    range.low = fmax(range.low, range.high - WIDEST_COLOURS_DB);
    range.high = fmax(range.high, range.low + NARROWEST_COLOURS_DB);
    return range;
}
