/* A picture's page: its heading, text and axes. The origin is the plot's top left corner. */
#ifndef FFTCTL_CANVAS_H
#define FFTCTL_CANVAS_H

#include <cairo.h>

#include "client/fftctl/output_file.h"
#include "client/fftctl/plot/scale.h"

enum side { SIDE_LEFT_DOWNWARDS, SIDE_LEFT, SIDE_RIGHT };

/* Errors stay in the context until canvas_save(). */
cairo_t *canvas_open(const struct analysis *analysis, const char *caption, int right_margin);
/* Destroys the context. Returns 0, or reports and returns EXIT_FAILURE. */
int canvas_save(cairo_t *cairo, struct output_file *file);

/* `y` is the text's middle. `anchor` is the part of it that lies left of `x`. Returns its width. */
double canvas_text(cairo_t *cairo, double x, double y, double anchor, const char *text);
/* A frame around the plot's height, from `x` on. */
void canvas_frame(cairo_t *cairo, double x, double width);
void canvas_frequency_axis(cairo_t *cairo, const struct analysis *analysis, bool grid);
void canvas_vertical_axis(cairo_t *cairo, const struct axis *axis, const char *quantity, double x,
                          enum side side, bool grid);

#endif
