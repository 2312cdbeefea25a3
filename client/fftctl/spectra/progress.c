#include "client/fftctl/spectra/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "client/fftctl/clock.h"
#include "client/fftctl/report.h"

#define BAR "=============================="
#define BAR_COLUMNS ((int)sizeof BAR - 1)
#define UPDATE_SECONDS 0.1

void progress_start(struct progress *progress, uint64_t total)
{
    *progress = (struct progress){ .visible = isatty(STDERR_FILENO),
                                   .total = total,
                                   .started = clock_seconds() };
}

void progress_show(struct progress *progress, uint64_t done)
{
    double now = clock_seconds();
    if (!progress->visible || now - progress->shown < UPDATE_SECONDS)
        return;
    progress->shown = now;
    char line[128];
    double millions = (double)done / 1e6, part = (double)done / (double)progress->total;
    if (progress->total == UINT64_MAX)
        snprintf(line, sizeof line, "%.1f M samples; Ctrl-C ends and keeps the result", millions);
    else
        snprintf(line, sizeof line, "[%-*.*s] %3.0f%%  %.1f M samples/s", BAR_COLUMNS,
                 (int)(part * BAR_COLUMNS), BAR, 100 * part,
                 done ? millions / (now - progress->started) : 0);
    report_passing(line);
}

void progress_end(struct progress *progress)
{
    progress->visible = false;
    report_passing("");
}
