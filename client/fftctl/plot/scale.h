/* What the pictures and the terminal's plots share: ranges, ticks and units. */
#ifndef FFTCTL_SCALE_H
#define FFTCTL_SCALE_H

#include "client/fftctl/analysis/analysis.h"

struct range {
    double low, high;
};

/* Round values along a range. They are in the axis's unit, as is the range. */
struct axis {
    struct range range;
    double unit; /* in hertz or seconds */
    const char *unit_name;
    double first, step;
    int count, decimals;
};

struct label {
    char text[256];
};

struct axis scale_axis(struct range range, const char *unit_name, int most_ticks);
/* From the lower edge of the first bin to the upper edge of the last. */
struct axis scale_frequency_axis(const struct analysis *analysis, int most_ticks);
struct axis scale_time_axis(const struct analysis *analysis, double duration, int most_ticks);
double scale_tick(const struct axis *axis, int index);
struct label scale_tick_label(const struct axis *axis, int index);

/* Where `value` lies in the range, clamped to 0 to 1. NaN gives 0. */
double scale_part(struct range range, double value);
double scale_decibels(double power);

/* The greatest power among a column's bins, so that no narrow carrier is lost. */
double scale_column(const double *power, uint64_t bins, size_t column, size_t columns);

/* The user's range of dB, else one that shows these powers as a curve, or as colours. */
struct range scale_curve_range(const struct analysis *analysis, const double *power, size_t count);
struct range scale_colour_range(const struct analysis *analysis, const double *power, size_t count);

#endif
