#include "client/fftctl/plot/canvas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/fftctl/plot/caption.h"
#include "client/fftctl/plot/picture.h"
#include "client/fftctl/report.h"

#define FONT "DejaVu Sans"
#define TEXT_SIZE 14
#define TITLE_SIZE 18
enum { LEFT = 96, TOP = 68, BOTTOM = 62, TICK = 5 };

static void set_grey(cairo_t *cairo, double level)
{
    cairo_set_source_rgb(cairo, level, level, level);
}

static double width_of(cairo_t *cairo, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

double canvas_text(cairo_t *cairo, double x, double y, double anchor, const char *text)
{
    double width = width_of(cairo, text);
    set_grey(cairo, 0.13);
    cairo_move_to(cairo, round(x - anchor * width), round(y + 0.36 * TEXT_SIZE));
    cairo_show_text(cairo, text);
    cairo_new_path(cairo);
    return width;
}

static void draw_title(cairo_t *cairo, struct label title)
{
    static const char ellipsis[] = "…";
    cairo_set_font_size(cairo, TITLE_SIZE);
    for (size_t end = strlen(title.text); end && width_of(cairo, title.text) > PICTURE_COLUMNS;) {
        bool starts_letter = (title.text[--end] & 0xc0) != 0x80;
        if (starts_letter && end + sizeof ellipsis <= sizeof title.text)
            memcpy(title.text + end, ellipsis, sizeof ellipsis);
    }
    canvas_text(cairo, 0, -42, 0, title.text);
    cairo_set_font_size(cairo, TEXT_SIZE);
}

cairo_t *canvas_open(const struct analysis *analysis, const char *caption, int right_margin)
{
    cairo_surface_t *surface = cairo_image_surface_create(
        CAIRO_FORMAT_RGB24, LEFT + PICTURE_COLUMNS + right_margin, TOP + PICTURE_ROWS + BOTTOM);
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    set_grey(cairo, 1);
    cairo_paint(cairo);
    cairo_translate(cairo, LEFT, TOP);
    cairo_set_line_width(cairo, 1);

    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    cairo_select_font_face(cairo, FONT, CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    draw_title(cairo, caption_title(analysis));
    canvas_text(cairo, 0, -18, 0, caption);
    return cairo;
}

static cairo_status_t write_bytes(void *file, const unsigned char *data, unsigned bytes)
{
    return output_file_write(file, data, bytes) ? CAIRO_STATUS_WRITE_ERROR : CAIRO_STATUS_SUCCESS;
}

int canvas_save(cairo_t *cairo, struct output_file *file)
{
    cairo_status_t status = cairo_status(cairo);
    if (!status)
        status = cairo_surface_write_to_png_stream(cairo_get_target(cairo), write_bytes, file);
    cairo_destroy(cairo);
    if (status && status != CAIRO_STATUS_WRITE_ERROR)
        report_failure("%s: cannot draw it: %s", file->path, cairo_status_to_string(status));
    return status ? EXIT_FAILURE : 0;
}

static void draw_line(cairo_t *cairo, double grey, double x, double y, double across, double down)
{
    set_grey(cairo, grey);
    cairo_move_to(cairo, x, y);
    cairo_rel_line_to(cairo, across, down);
    cairo_stroke(cairo);
}

void canvas_frame(cairo_t *cairo, double x, double width)
{
    set_grey(cairo, 0.3);
    cairo_rectangle(cairo, x - 0.5, -0.5, width + 1, PICTURE_ROWS + 1);
    cairo_stroke(cairo);
}

/* The middle of the pixel, so that a line is sharp. */
static double place_of(const struct axis *axis, int tick, int pixels)
{
    return fmin(floor(scale_part(axis->range, scale_tick(axis, tick)) * pixels), pixels - 1) + 0.5;
}

void canvas_frequency_axis(cairo_t *cairo, const struct analysis *analysis, bool grid)
{
    struct axis axis = scale_frequency_axis(analysis, 13);
    if (width_of(cairo, scale_tick_label(&axis, 0).text) > 70)
        axis = scale_frequency_axis(analysis, 7);
    for (int i = 0; i < axis.count; i++) {
        double x = place_of(&axis, i, PICTURE_COLUMNS);
        if (grid)
            draw_line(cairo, 0.9, x, 0, 0, PICTURE_ROWS);
        draw_line(cairo, 0.3, x, PICTURE_ROWS, 0, TICK + 1);
        canvas_text(cairo, x, PICTURE_ROWS + 18, 0.5, scale_tick_label(&axis, i).text);
    }
    char name[64];
    snprintf(name, sizeof name, "Frequency (%s)", axis.unit_name);
    canvas_text(cairo, PICTURE_COLUMNS / 2.0, PICTURE_ROWS + 43, 0.5, name);
}

void canvas_vertical_axis(cairo_t *cairo, const struct axis *axis, const char *quantity, double x,
                          enum side side, bool grid)
{
    double outwards = side == SIDE_RIGHT ? 1 : -1, widest = 0;
    for (int i = 0; i < axis->count; i++) {
        double y = place_of(axis, i, PICTURE_ROWS);
        y = side == SIDE_LEFT_DOWNWARDS ? y : PICTURE_ROWS - y;
        if (grid)
            draw_line(cairo, 0.9, 0, y, PICTURE_COLUMNS, 0);
        draw_line(cairo, 0.3, x, y, outwards * (TICK + 1), 0);
        widest = fmax(widest, canvas_text(cairo, x + outwards * 2 * TICK, y, side != SIDE_RIGHT,
                                          scale_tick_label(axis, i).text));
    }
    char name[64];
    snprintf(name, sizeof name, "%s (%s)", quantity, axis->unit_name);
    cairo_save(cairo);
    cairo_translate(cairo, round(x + outwards * (widest + 28)), PICTURE_ROWS / 2.0);
    cairo_rotate(cairo, -M_PI / 2);
    canvas_text(cairo, 0, 0, 0.5, name);
    cairo_restore(cairo);
}
