/* fftctl spectrum */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/fftctl/clock.h"
#include "client/fftctl/plot/terminal.h"
#include "client/fftctl/report.h"
#include "client/fftctl/screen.h"
#include "client/fftctl/spectra/destination.h"
#include "client/fftctl/spectra/feed.h"

/* The daemon reduces the signal in rows, so that a live plot moves and a restart loses little. */
#define FILE_ROW_SAMPLES (1 << 22)
#define LIVE_ROW_SECONDS 0.1
#define REDRAW_SECONDS 0.08

struct spectrum {
    struct analysis analysis;
    struct destination destination;
    double *power; /* channels x bins */
    double *mixed; /* bins */
    uint64_t frames;
    bool animated;
    double drawn;
};

static void draw(struct spectrum *work, const double *power, uint64_t frames)
{
    analysis_mix(&work->analysis, power, work->mixed);
    terminal_spectrum(&work->analysis, work->mixed, frames, work->animated);
    work->drawn = clock_seconds();
}

static int take_row(void *context, const struct row *row)
{
    struct spectrum *work = context;
    const struct analysis *analysis = &work->analysis;
    if (!row->finite)
        return report_failure("%s: has NaN, infinite or huge values among samples %" PRIu64
                              " to %" PRIu64 "; if the format is right, a waterfall shows where",
                              analysis->recording.name, row->first,
                              row->first + (row->frames - 1) * analysis->spec.hop +
                                  analysis->spec.frame - 1);
    for (uint64_t i = 0; i < analysis->channels * analysis->bins; i++)
        work->power[i] = analysis_merge(analysis, work->power[i], (double)work->frames,
                                        row->power[i], (double)row->frames);
    work->frames += row->frames;
    if (work->animated && clock_seconds() - work->drawn >= REDRAW_SECONDS) {
        if (analysis->spec.reduce == FFTD_REDUCE_MAX)
            draw(work, work->power, work->frames);
        else
            draw(work, row->power, row->frames);
    }
    return 0;
}

static int write_result(struct spectrum *work)
{
    struct destination *destination = &work->destination;
    switch (destination->kind) {
    case TO_CSV:
        return destination_csv_spectrum(destination, work->power);
    case TO_NPY:
        destination_npy_header(destination, NULL);
        return destination_npy_row(destination, work->power);
    case TO_PNG:
        analysis_mix(&work->analysis, work->power, work->mixed);
        return destination->painter->spectrum(&destination->file, &work->analysis, work->power,
                                              work->mixed, work->frames);
    default:
        draw(work, work->power, work->frames);
        return 0;
    }
}

static int compute(struct spectrum *work, const char *address)
{
    struct analysis *analysis = &work->analysis;
    bool live = analysis->recording.live;
    work->power = calloc((analysis->channels + 1) * analysis->bins, sizeof *work->power);
    if (!work->power)
        return report_errno(analysis->recording.name);
    work->mixed = work->power + analysis->channels * analysis->bins;
    work->animated = live && work->destination.kind == TO_TERMINAL && screen_is_terminal();
    analysis->spec.group = live ? analysis_frames_in(analysis, LIVE_ROW_SECONDS)
                                : MAX(FILE_ROW_SAMPLES / analysis->spec.hop, 1);
    enum feed_result fed =
        feed_run(analysis, address, &(struct consumer){ take_row, work, work->animated });
    return fed == FEED_FAILED || write_result(work) || destination_commit(&work->destination) ||
           fed == FEED_PARTIAL;
}

static int run_spectrum(const struct invocation *invocation)
{
    struct spectrum work = { 0 };
    int status = analysis_open(&work.analysis, invocation);
    if (!status)
        status = destination_open(&work.destination, arguments_option(invocation, "output"),
                                  &work.analysis);
    if (!status)
        status = compute(&work, invocation->address);
    free(work.power);
    destination_close(&work.destination);
    analysis_close(&work.analysis);
    return status;
}

const struct command spectrum_command = {
    .name = "spectrum",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Show the power spectrum of a recording, or of - for standard input",
    .options = { ANALYSIS_OPTIONS },
    .run = run_spectrum,
};
