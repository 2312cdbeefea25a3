#include "client/fftctl/plot/picture.h"

#include <math.h>
#include <sys/param.h>

#include "client/fftctl/plot/canvas.h"
#include "client/fftctl/plot/caption.h"

#define MOST_CURVES 8
#define SHADES 128
#define MISSING_COLOUR 0x8a9a9a
enum { BAR_GAP = 18, BAR_WIDTH = 18 };

static const char *quantity_of(const struct analysis *analysis)
{
    return analysis->spec.norm == FFTD_NORM_DENSITY ? "Power density" : "Power";
}

static void set_colour(cairo_t *cairo, uint32_t colour)
{
    cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0,
                         (colour & 0xff) / 255.0);
}

static void draw_curve(cairo_t *cairo, const double *power, uint64_t bins, struct range range)
{
    size_t points = MIN(bins, PICTURE_COLUMNS);
    for (size_t i = 0; i < points; i++) {
        double part = scale_part(range, scale_decibels(scale_column(power, bins, i, points)));
        cairo_line_to(cairo, ((double)i + 0.5) * PICTURE_COLUMNS / (double)points,
                      (1 - part) * PICTURE_ROWS);
    }
    cairo_save(cairo);
    cairo_set_line_width(cairo, 1.4);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    cairo_stroke(cairo);
    cairo_restore(cairo);
}

static int paint_spectrum(struct output_file *file, const struct analysis *analysis,
                          const double *power, const double *mixed, uint64_t frames)
{
    static const uint32_t colours[MOST_CURVES] = { 0x1b64b0, 0xe0701a, 0x2a9450, 0xc23445,
                                                   0x8256b5, 0x86603c, 0x1fa5b5, 0x666666 };
    bool mixes = analysis->channels > MOST_CURVES;
    unsigned curves = mixes ? 1 : (unsigned)analysis->channels;
    power = mixes ? mixed : power;
    struct range range = scale_curve_range(analysis, power, curves * analysis->bins);
    struct axis levels = scale_axis(range, caption_power_unit(analysis), 10);
    cairo_t *cairo = canvas_open(analysis, caption_method(analysis, frames, "", mixes).text,
                                 curves > 1 ? 130 : 48);
    canvas_frequency_axis(cairo, analysis, true);
    canvas_vertical_axis(cairo, &levels, quantity_of(analysis), 0, SIDE_LEFT, true);
    for (unsigned i = 0; i < curves; i++) {
        set_colour(cairo, colours[i]);
        draw_curve(cairo, power + i * analysis->bins, analysis->bins, range);
        if (curves > 1) {
            char name[32];
            snprintf(name, sizeof name, "Channel %u", i);
            cairo_rectangle(cairo, PICTURE_COLUMNS + 14, 9 + 22 * i, 18, 3);
            cairo_fill(cairo);
            canvas_text(cairo, PICTURE_COLUMNS + 40, 10 + 22 * i, 0, name);
        }
    }
    canvas_frame(cairo, 0, PICTURE_COLUMNS);
    return canvas_save(cairo, file);
}

/* Grows steadily lighter, so that it also reads in grey and without telling red from green. */
static uint32_t shade_of(double part)
{
    static const double stops[][3] = { { 4, 4, 20 },     { 48, 16, 96 },   { 126, 34, 118 },
                                       { 202, 62, 84 },  { 244, 128, 36 }, { 250, 200, 70 },
                                       { 255, 252, 205 } };
    size_t last = sizeof stops / sizeof *stops - 1;
    double place = round(part * (SHADES - 1)) / (SHADES - 1) * (double)last;
    size_t stop = MIN((size_t)place, last - 1);
    uint32_t colour = 0;
    for (size_t i = 0; i < 3; i++)
        colour = colour << 8 |
                 (uint32_t)lround(stops[stop][i] +
                                  (place - (double)stop) * (stops[stop + 1][i] - stops[stop][i]));
    return colour;
}

/* `rows` is how many of the history's fit the height: the last may hold less time. */
static void draw_cells(cairo_t *cairo, const struct history *history, double rows,
                       struct range range)
{
    cairo_surface_t *cells =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, PICTURE_COLUMNS, PICTURE_ROWS);
    uint32_t *pixel = (uint32_t *)cairo_image_surface_get_data(cells);
    for (size_t y = 0; pixel && y < PICTURE_ROWS; y++) {
        size_t row = MIN((size_t)(((double)y + 0.5) * rows / PICTURE_ROWS), history->rows - 1);
        const double *power = history->power + row * history->columns;
        for (size_t x = 0; x < PICTURE_COLUMNS; x++) {
            double value = scale_column(power, history->columns, x, PICTURE_COLUMNS);
            *pixel++ =
                isnan(value) ? MISSING_COLOUR : shade_of(scale_part(range, scale_decibels(value)));
        }
    }
    cairo_surface_mark_dirty(cells);
    cairo_set_source_surface(cairo, cells, 0, 0);
    cairo_paint(cairo);
    cairo_surface_destroy(cells);
}

static void draw_colour_bar(cairo_t *cairo, const struct analysis *analysis, struct range range)
{
    double x = PICTURE_COLUMNS + BAR_GAP;
    for (int y = 0; y < PICTURE_ROWS; y++) {
        set_colour(cairo, shade_of(1 - (y + 0.5) / PICTURE_ROWS));
        cairo_rectangle(cairo, x, y, BAR_WIDTH, 1);
        cairo_fill(cairo);
    }
    struct axis levels = scale_axis(range, caption_power_unit(analysis), 10);
    canvas_frame(cairo, x, BAR_WIDTH);
    canvas_vertical_axis(cairo, &levels, quantity_of(analysis), x + BAR_WIDTH, SIDE_RIGHT, false);
}

static int paint_waterfall(struct output_file *file, const struct history *history)
{
    const struct analysis *analysis = history->analysis;
    uint64_t frames = history_row_frames(history);
    double rows = (double)(history->rows - 1) + history->frames[history->rows - 1] / (double)frames;
    struct range range =
        scale_colour_range(analysis, history->power, history->rows * history->columns);
    struct axis times = scale_time_axis(analysis, rows * history_row_time(history), 10);
    cairo_t *cairo =
        canvas_open(analysis, caption_method(analysis, frames, " a row", true).text, 124);
    draw_cells(cairo, history, rows, range);
    canvas_frame(cairo, 0, PICTURE_COLUMNS);
    canvas_frequency_axis(cairo, analysis, false);
    canvas_vertical_axis(cairo, &times, "Time", 0, SIDE_LEFT_DOWNWARDS, false);
    draw_colour_bar(cairo, analysis, range);
    return canvas_save(cairo, file);
}

const struct painter painter = { paint_spectrum, paint_waterfall };
