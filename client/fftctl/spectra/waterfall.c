/* fftctl waterfall */
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/fftctl/plot/terminal.h"
#include "client/fftctl/report.h"
#include "client/fftctl/spectra/destination.h"
#include "client/fftctl/spectra/feed.h"

#define LIVE_LINE_SECONDS 0.1
#define LIVE_PIXEL_SECONDS 0.002

struct waterfall {
    struct analysis analysis;
    struct destination destination;
    struct history history;
    struct terminal_waterfall lines;
    bool scrolls;    /* each row goes to the terminal as it comes */
    double *missing; /* channels x bins of NaN */
    double *mixed;   /* bins */
    uint64_t rows, spoilt_rows, first_spoilt_sample;
};

static int write_row(struct waterfall *work, const struct row *row)
{
    const struct analysis *analysis = &work->analysis;
    uint64_t samples = (row->frames - 1) * analysis->spec.hop + analysis->spec.frame;
    double middle = ((double)row->first + (double)samples / 2) / analysis->rate;
    work->rows++;
    if (work->destination.kind == TO_CSV)
        return destination_csv_waterfall_row(&work->destination, middle, row->power);
    if (work->destination.kind == TO_NPY)
        return destination_npy_row(&work->destination, row->power);
    analysis_mix(analysis, row->power, work->mixed);
    if (!work->scrolls) {
        history_add(&work->history, work->mixed, row->frames);
        return 0;
    }
    terminal_waterfall_line(&work->lines, analysis, (double)row->first / analysis->rate,
                            work->mixed);
    return fflush(stdout) != 0; /* main() reports it */
}

static int take_row(void *context, const struct row *row)
{
    struct waterfall *work = context;
    const struct fftd_spec *spec = &work->analysis.spec;
    /* Rows of NaN stand for a gap, so that a row's place still tells its time. */
    uint64_t stride = spec->group * spec->hop;
    while (work->rows < (row->first + stride / 2) / stride)
        if (write_row(work,
                      &(struct row){ work->missing, work->rows * stride, spec->group, false }))
            return EXIT_FAILURE;
    if (!row->finite && !work->spoilt_rows++)
        work->first_spoilt_sample = row->first;
    return write_row(work, row);
}

/* For a plot the daemon averages as much as it can, and less crosses the link. */
static uint64_t usual_group(const struct waterfall *work)
{
    uint64_t frames = analysis_frames(&work->analysis), rows = work->history.most_rows;
    if (work->scrolls)
        return analysis_frames_in(&work->analysis, LIVE_LINE_SECONDS);
    if (!rows)
        return 1;
    if (frames == RECORDING_UNKNOWN)
        return analysis_frames_in(&work->analysis, LIVE_PIXEL_SECONDS);
    return (frames + rows - 1) / rows;
}

static int prepare(struct waterfall *work)
{
    struct analysis *analysis = &work->analysis;
    struct destination *destination = &work->destination;
    uint64_t values = analysis->channels * analysis->bins;
    work->missing = calloc(values + analysis->bins, sizeof *work->missing);
    if (!work->missing)
        return report_errno(analysis->recording.name);
    work->mixed = work->missing + values;
    for (uint64_t i = 0; i < values; i++)
        work->missing[i] = NAN;
    switch (destination->kind) {
    case TO_CSV:
        destination_csv_waterfall_header(destination);
        return 0;
    case TO_NPY:
        /* The header is written again at the end. */
        if (ftello(destination->file.stream) != 0 ||
            fcntl(fileno(destination->file.stream), F_GETFL) & O_APPEND)
            return report_failure(
                "%s: a waterfall in .npy needs a regular file of its own; CSV can be piped",
                destination->file.path);
        destination_npy_header(destination, &work->rows);
        return 0;
    case TO_PNG:
        return history_open(&work->history, analysis, PICTURE_COLUMNS, PICTURE_ROWS);
    default:
        work->scrolls = analysis->recording.live;
        return work->scrolls ? 0
                             : history_open(&work->history, analysis, terminal_columns(),
                                            terminal_waterfall_rows());
    }
}

static int finish(struct waterfall *work)
{
    struct destination *destination = &work->destination;
    if (work->spoilt_rows)
        report_warning("%s: NaN, infinite or huge values spoil %" PRIu64 " of %" PRIu64
                       " rows, the first from sample %" PRIu64,
                       work->analysis.recording.name, work->spoilt_rows, work->rows,
                       work->first_spoilt_sample);
    if (destination->kind == TO_NPY) {
        if (fseeko(destination->file.stream, 0, SEEK_SET) != 0)
            return report_errno(destination->file.path);
        destination_npy_header(destination, &work->rows);
    } else if (destination->kind == TO_PNG) {
        return destination->painter->waterfall(&destination->file, &work->history);
    } else if (work->scrolls) {
        terminal_waterfall_end(&work->lines, &work->analysis);
    } else if (destination->kind == TO_TERMINAL) {
        terminal_waterfall(&work->history);
    }
    return 0;
}

static int compute(struct waterfall *work, const char *address, uint64_t group)
{
    if (prepare(work))
        return EXIT_FAILURE;
    work->analysis.spec.group = group ? group : usual_group(work);
    FILE *stream = work->destination.file.stream;
    struct consumer consumer = { take_row, work,
                                 work->scrolls || (stream && isatty(fileno(stream))) };
    enum feed_result fed = feed_run(&work->analysis, address, &consumer);
    return fed == FEED_FAILED || finish(work) || destination_commit(&work->destination) ||
           fed == FEED_PARTIAL;
}

static int run_waterfall(const struct invocation *invocation)
{
    struct waterfall work = { 0 };
    int64_t group = 0;
    int status = arguments_integer(invocation, "group", 1, INT32_MAX, &group);
    if (!status)
        status = analysis_open(&work.analysis, invocation);
    if (!status)
        status = destination_open(&work.destination, arguments_option(invocation, "output"),
                                  &work.analysis);
    if (!status)
        status = compute(&work, invocation->address, (uint64_t)group);
    free(work.missing);
    history_close(&work.history);
    destination_close(&work.destination);
    analysis_close(&work.analysis);
    return status;
}

const struct command waterfall_command = {
    .name = "waterfall",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Show how a recording's spectrum changes with time",
    .options = { ANALYSIS_OPTIONS,
                 { "group", "N", "Frames to a row (default: 1, or for a plot enough to fit)" } },
    .run = run_waterfall,
};
