#include "client/fftctl/plot/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/fftctl/plot/caption.h"
#include "client/fftctl/screen.h"

#define MARGIN 9 /* for the labels, and the axis after them */
#define MOST_COLUMNS 400
#define COLUMNS_PER_TICK 11
#define PEAKS 5
#define LINES_AROUND_SPECTRUM (PEAKS + 7)
#define LINES_AROUND_WATERFALL 6
#define LIVE_RANGE_DB 50
#define HOME_AND_CLEAR "\033[H\033[J"

static bool has_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return screen_is_terminal() && !(refusal && *refusal);
}

static bool has_unicode(void)
{
    return setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

static struct winsize screen_size(void)
{
    struct winsize size = { 0 };
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col && size.ws_row ? size : (struct winsize){ .ws_row = 30, .ws_col = 80 };
}

size_t terminal_columns(void)
{
    int columns = screen_size().ws_col - MARGIN - 1;
    return (size_t)MIN(MAX(columns, 20), MOST_COLUMNS);
}

size_t terminal_waterfall_rows(void)
{
    int rows = screen_size().ws_row - LINES_AROUND_WATERFALL;
    return (size_t)MAX(rows, 8);
}

static void print_frequency_axis(const struct analysis *analysis, size_t columns, bool unicode)
{
    struct axis axis = scale_frequency_axis(analysis, MAX((int)columns / COLUMNS_PER_TICK, 3));
    bool marked[MOST_COLUMNS] = { 0 };
    char labels[MARGIN + MOST_COLUMNS + 1] = "";
    int used = snprintf(labels, sizeof labels, "%*s", MARGIN - 3,
                        analysis->has_rate ? axis.unit_name : "cycles");
    for (int i = 0; i < axis.count; i++) {
        size_t column = (size_t)(scale_part(axis.range, scale_tick(&axis, i)) * (double)columns);
        column = MIN(column, columns - 1);
        marked[column] = true;
        struct label label = scale_tick_label(&axis, i);
        int length = (int)strlen(label.text);
        int end = MIN(MARGIN + (int)column + (length + 1) / 2, MARGIN + (int)columns);
        if (end - length > used)
            used += snprintf(labels + used, sizeof labels - (size_t)used, "%*s", end - used,
                             label.text);
    }
    printf("%*s%s", MARGIN - 1, "", unicode ? "└" : "+");
    for (size_t i = 0; i < columns; i++)
        fputs(marked[i] ? (unicode ? "┬" : "+") : (unicode ? "─" : "-"), stdout);
    printf("\n%s\n", labels);
}

/* A peak is the greatest within a hundredth of the band, which leaves out its own skirts. */
static bool is_peak(const double *power, uint64_t bins, uint64_t bin)
{
    uint64_t reach = MAX(bins / 100, 2);
    for (uint64_t away = 1; away <= reach; away++)
        if ((away <= bin && power[bin - away] >= power[bin]) ||
            (bin + away < bins && power[bin + away] > power[bin]))
            return false;
    return power[bin] > 0;
}

static void print_peaks(const struct analysis *analysis, const double *power)
{
    uint64_t peaks[PEAKS + 1];
    size_t count = 0;
    for (uint64_t bin = 0; bin < analysis->bins; bin++) {
        if (!is_peak(power, analysis->bins, bin))
            continue;
        size_t place = count;
        for (; place && power[peaks[place - 1]] < power[bin]; place--)
            peaks[place] = peaks[place - 1];
        peaks[place] = bin;
        count = MIN(count + 1, PEAKS);
    }
    struct axis axis = scale_frequency_axis(analysis, 1);
    double bin_width = analysis->rate / (double)analysis->spec.frame / axis.unit;
    int decimals = (int)fmin(fmax(ceil(-log10(bin_width)) + 1, 0), 15);
    puts(count ? "\nStrongest peaks:" : "\nNo peaks: the signal is silent.");
    for (size_t i = 0; i < count; i++)
        printf("%14.*f %s %8.1f %s\n", decimals,
               analysis_frequency(analysis, (double)peaks[i]) / axis.unit, axis.unit_name,
               scale_decibels(power[peaks[i]]), caption_power_unit(analysis));
}

void terminal_spectrum(const struct analysis *analysis, const double *power, uint64_t frames,
                       bool in_place)
{
    static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    static const char plain[] = " ...:::##";
    bool unicode = has_unicode(), colour = has_colour();
    size_t columns = terminal_columns();
    int room = screen_size().ws_row - LINES_AROUND_SPECTRUM, rows = MIN(MAX(room, 5), 24);
    double heights[MOST_COLUMNS] = { 0 };
    for (size_t i = 0; i < columns; i++)
        heights[i] = scale_column(power, analysis->bins, i, columns);
    struct range range = scale_curve_range(analysis, heights, columns);

    if (in_place) {
        /* One write for the whole plot, or it would flicker. */
        static char buffer[1 << 16];
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        fputs(HOME_AND_CLEAR, stdout);
    }
    printf("%s\n%s, in %s\n", caption_title(analysis).text,
           caption_method(analysis, frames, "", true).text, caption_power_unit(analysis));
    struct axis axis = scale_axis(range, "", rows / 2);
    for (int row = rows - 1; row >= 0; row--) {
        struct label label = { "" };
        for (int i = 0; i < axis.count; i++)
            if (MIN((int)(scale_part(range, scale_tick(&axis, i)) * rows), rows - 1) == row)
                label = scale_tick_label(&axis, i);
        printf("%*s %s%s", MARGIN - 2, label.text, unicode ? (*label.text ? "┤" : "│") : "|",
               colour ? "\033[36m" : "");
        for (size_t i = 0; i < columns; i++) {
            double above = scale_part(range, scale_decibels(heights[i])) * rows - row;
            int eighths = (int)fmin(fmax(round(8 * above), 0), 8);
            if (unicode)
                fputs(blocks[eighths], stdout);
            else
                putchar(plain[eighths]);
        }
        puts(colour ? "\033[m" : "");
    }
    print_frequency_axis(analysis, columns, unicode);
    print_peaks(analysis, power);
    fflush(stdout);
}

/* `part` is from 0 to 1. */
static void print_shade(double part, bool colour)
{
    /* Among the 256 colours that every terminal has: black, violet, red, orange, pale yellow. */
    static const uint8_t ramp[] = { 16,  17,  53,  54,  90,  126, 162, 161,
                                    167, 203, 209, 208, 214, 220, 221, 229 };
    static const char plain[] = " .:-=+*#%@";
    if (colour)
        printf("\033[48;5;%um ", ramp[lround(part * (sizeof ramp - 1))]);
    else
        putchar(plain[lround(part * (sizeof plain - 2))]);
}

static void print_line(const struct terminal_waterfall *waterfall, double time, double step,
                       const double *power, uint64_t count)
{
    bool colour = has_colour();
    int decimals = (int)fmin(fmax(ceil(-log10(step) + 0.3), 0), 5);
    printf("%*.*f %s", MARGIN - 2, decimals, time, has_unicode() ? "│" : "|");
    for (size_t i = 0; i < waterfall->columns; i++) {
        double value = scale_column(power, count, i, waterfall->columns);
        if (isnan(value))
            putchar('?');
        else
            print_shade(scale_part(waterfall->range, scale_decibels(value)), colour);
    }
    puts(colour ? "\033[m" : "");
}

static void print_heading(const struct analysis *analysis, uint64_t frames)
{
    printf("%s\n%s, time in %s\n", caption_title(analysis).text,
           caption_method(analysis, frames, " a line", true).text,
           analysis->has_rate ? "s" : "samples");
}

void terminal_waterfall_end(const struct terminal_waterfall *waterfall,
                            const struct analysis *analysis)
{
    bool colour = has_colour();
    size_t shades = MIN(waterfall->columns / 2, 32);
    print_frequency_axis(analysis, waterfall->columns, has_unicode());
    printf("%*g  ", MARGIN - 2, waterfall->range.low);
    for (size_t i = 0; i < shades; i++)
        print_shade((double)i / (double)(shades - 1), colour);
    printf("%s %g %s\n", colour ? "\033[m" : "", waterfall->range.high,
           caption_power_unit(analysis));
}

void terminal_waterfall(const struct history *history)
{
    const struct analysis *analysis = history->analysis;
    struct terminal_waterfall waterfall = {
        .columns = terminal_columns(),
        .range = scale_colour_range(analysis, history->power, history->rows * history->columns),
    };
    double step = history_row_time(history);
    print_heading(analysis, history_row_frames(history));
    for (size_t row = 0; row < history->rows; row++)
        print_line(&waterfall, (double)row * step, step, history->power + row * history->columns,
                   history->columns);
    terminal_waterfall_end(&waterfall, analysis);
}

void terminal_waterfall_line(struct terminal_waterfall *waterfall, const struct analysis *analysis,
                             double time, const double *power)
{
    if (!waterfall->lines) {
        waterfall->columns = terminal_columns();
        print_heading(analysis, analysis->spec.group);
    }
    /* The first line with a signal fixes the colours, with room for stronger ones to come. */
    if (!waterfall->has_range) {
        waterfall->range = scale_colour_range(analysis, power, analysis->bins);
        if (isnan(analysis->low))
            waterfall->range.high =
                fmax(waterfall->range.high, waterfall->range.low + LIVE_RANGE_DB);
        waterfall->has_range = scale_column(power, analysis->bins, 0, 1) > 0;
    }
    if (waterfall->lines && waterfall->lines % terminal_waterfall_rows() == 0 &&
        screen_is_terminal())
        terminal_waterfall_end(waterfall, analysis);
    waterfall->lines++;
    double step = (double)(analysis->spec.group * analysis->spec.hop) / analysis->rate;
    print_line(waterfall, time, step, power, analysis->bins);
}
