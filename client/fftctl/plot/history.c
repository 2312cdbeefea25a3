#include "client/fftctl/plot/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/plot/scale.h"
#include "client/fftctl/report.h"

int history_open(struct history *history, const struct analysis *analysis, size_t most_columns,
                 size_t most_rows)
{
    *history = (struct history){ .analysis = analysis,
                                 .columns = MIN(most_columns, analysis->bins),
                                 .most_rows = most_rows / 2 * 2,
                                 .added_per_row = 1 };
    history->power = calloc(history->most_rows * history->columns, sizeof(double));
    history->frames = calloc(history->most_rows, sizeof(double));
    return history->power && history->frames ? 0 : report_errno(analysis->recording.name);
}

void history_close(struct history *history)
{
    free(history->power);
    free(history->frames);
    *history = (struct history){ 0 };
}

static void halve(struct history *history)
{
    size_t columns = history->columns, half = history->rows / 2;
    double *frames = history->frames;
    for (size_t row = 0; row < half; row++) {
        const double *pair = history->power + 2 * row * columns;
        for (size_t i = 0; i < columns; i++)
            history->power[row * columns + i] =
                analysis_merge(history->analysis, pair[i], frames[2 * row], pair[columns + i],
                               frames[2 * row + 1]);
        frames[row] = frames[2 * row] + frames[2 * row + 1];
    }
    memset(history->power + half * columns, 0, half * columns * sizeof(double));
    memset(frames + half, 0, half * sizeof(double));
    history->added_per_row *= 2;
}

void history_add(struct history *history, const double *power, uint64_t frames)
{
    if (history->added == history->most_rows * history->added_per_row)
        halve(history);
    size_t row = history->added++ / history->added_per_row;
    double *cells = history->power + row * history->columns;
    for (size_t i = 0; i < history->columns; i++)
        cells[i] = analysis_merge(history->analysis, cells[i], history->frames[row],
                                  scale_column(power, history->analysis->bins, i, history->columns),
                                  (double)frames);
    history->frames[row] += (double)frames;
    history->rows = row + 1;
}

uint64_t history_row_frames(const struct history *history)
{
    return history->added_per_row * history->analysis->spec.group;
}

double history_row_time(const struct history *history)
{
    const struct analysis *analysis = history->analysis;
    return (double)history_row_frames(history) * (double)analysis->spec.hop / analysis->rate;
}
