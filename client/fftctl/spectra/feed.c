#include "client/fftctl/spectra/feed.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/fftctl/clock.h"
#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"
#include "client/fftctl/samples.h"
#include "client/fftctl/spectra/live.h"
#include "client/fftctl/spectra/progress.h"

#define SLOTS 4
#define PIECE_BYTES (UINT64_C(4) << 20)
/* How long live samples wait for others to share a piece with. */
#define LIVE_SECONDS 0.05

struct feed {
    struct analysis *analysis;
    const struct consumer *consumer;
    fftd_client *client;
    fftd_stream *stream;
    uint64_t piece_samples;  /* at most */
    struct fftd_layout slot; /* only its sizes */
    struct samples ring;
    double *power;
    uint64_t pushed, finished; /* pieces */
    uint64_t rows, missed_samples;
    bool interrupted, daemon_failed;
    struct progress progress;
};

static int make_ring(struct feed *feed)
{
    const struct analysis *analysis = feed->analysis;
    const struct recording *recording = &analysis->recording;
    uint64_t granule = recording_granule(recording);
    uint64_t count =
        MIN(PIECE_BYTES / recording_sent_bytes(recording, granule) * granule, recording->length);
    /* Frames that overlap can give far more than they take. */
    for (;; count /= 2) {
        count = MAX(count / granule, 1) * granule;
        if (report_library(fftd_stream_bytes(feed->stream, count, &feed->slot.output_bytes)))
            return EXIT_FAILURE;
        if (feed->slot.output_bytes <= 2 * PIECE_BYTES || count <= MAX(analysis->spec.hop, granule))
            break;
    }
    feed->piece_samples = count;
    feed->slot.input_bytes = recording_sent_bytes(recording, count);
    feed->power = calloc(analysis->channels * analysis->bins, sizeof *feed->power);
    if (!feed->power)
        return report_errno(recording->name);
    return samples_allocate(&feed->ring, feed->client, &feed->slot, SLOTS, SHARING_IF_ALLOWED);
}

/* The daemon's rows are bins x channels. */
static int deliver(struct feed *feed, const void *output, const struct fftd_outcome *outcome)
{
    const struct analysis *analysis = feed->analysis;
    const struct fftd_spec *spec = &analysis->spec;
    uint64_t stride = analysis->recording.channels;
    for (uint64_t i = 0; i < outcome->count; i++, feed->rows++) {
        struct row row = { .power = feed->power,
                           .first = outcome->first + i * spec->group * spec->hop,
                           .frames = i + 1 == outcome->count ? outcome->frames : spec->group,
                           .finite = true };
        double *next = feed->power;
        for (uint64_t channel = 0; channel < analysis->channels; channel++) {
            uint64_t place = i * analysis->bins * stride + analysis->first_channel + channel;
            for (uint64_t bin = 0; bin < analysis->bins; bin++, place += stride, next++) {
                *next = parts_get(analysis->dtype, output, place);
                row.finite &= isfinite(*next) != 0;
            }
        }
        if (feed->consumer->take(feed->consumer->context, &row))
            return EXIT_FAILURE;
    }
    return 0;
}

static int fail_daemon(struct feed *feed, int error)
{
    feed->daemon_failed = true;
    return report_library(error);
}

/* A file can be run again, so it gets a whole result or none. A live signal goes on. */
static int note_gap(struct feed *feed, const struct fftd_outcome *outcome)
{
    const struct recording *recording = &feed->analysis->recording;
    if (!recording->live)
        return report_failure("the daemon stopped or restarted at sample %" PRIu64
                              " of %s; run the command again",
                              outcome->gap_first, recording->name);
    if (outcome->gap_count)
        report_warning("the daemon stopped or restarted: no result for %" PRIu64
                       " samples from sample %" PRIu64,
                       outcome->gap_count, outcome->gap_first);
    feed->interrupted = true;
    feed->missed_samples += outcome->gap_count;

    struct fftd_outcome rest = { .size = sizeof rest };
    void *output = malloc(feed->slot.output_bytes);
    if (!output)
        return report_errno(recording->name);
    int result = report_library(fftd_stream_rest(feed->stream, output, &rest)) ||
                 deliver(feed, output, &rest);
    free(output);
    return result;
}

/* Takes the outcomes that are there, and waits until at most `most` pieces are in flight. */
static int collect(struct feed *feed, uint64_t most)
{
    while (feed->finished < feed->pushed) {
        struct fftd_outcome outcome = { .size = sizeof outcome };
        int timeout = feed->pushed - feed->finished > most ? FFTD_FOREVER : 0;
        int error = fftd_wait(feed->client, FFTD_ANY_JOB, timeout, &outcome);
        if (error == FFTD_TIMEOUT)
            break;
        bool lost =
            error == FFTD_STOPPING || error == FFTD_DEVICE_LOST || error == FFTD_DISCONNECTED;
        if (error && !(lost && outcome.interrupted))
            return fail_daemon(feed, error);
        feed->finished++;
        if ((outcome.interrupted && note_gap(feed, &outcome)) ||
            (!error && deliver(feed, outcome.context, &outcome)))
            return EXIT_FAILURE;
    }
    return 0;
}

static int fill(struct feed *feed, char *input, uint64_t *count)
{
    struct recording *recording = &feed->analysis->recording;
    struct pollfd source = { .fd = fileno(recording->stream), .events = POLLIN };
    double deadline = clock_seconds() + LIVE_SECONDS;
    while (*count < feed->piece_samples && !recording->ended) {
        double left = deadline - clock_seconds();
        if (recording->live && !recording_holds_samples(recording) &&
            (left <= 0 || poll(&source, 1, (int)ceil(left * 1000)) <= 0))
            break;
        uint64_t more;
        if (recording_read(recording, input + recording_sent_bytes(recording, *count),
                           feed->piece_samples - *count, &more))
            return EXIT_FAILURE;
        *count += more;
    }
    return 0;
}

static int push_next(struct feed *feed)
{
    const struct recording *recording = &feed->analysis->recording;
    char *input = feed->ring.input + feed->pushed % SLOTS * feed->slot.input_bytes;
    char *output = feed->ring.output + feed->pushed % SLOTS * feed->slot.output_bytes;
    struct fftd_piece piece = {
        .size = sizeof piece, .input = input, .output = output, .context = output
    };
    if (fill(feed, input, &piece.count))
        return EXIT_FAILURE;
    if (!piece.count && !recording->ended)
        return 0;
    piece.flags = recording->ended ? FFTD_NO_WAIT | FFTD_FLUSH : FFTD_NO_WAIT;
    int error = fftd_stream_push(feed->stream, &piece, NULL);
    feed->pushed += !error;
    return error ? fail_daemon(feed, error) : 0;
}

static int pump(struct feed *feed)
{
    const struct recording *recording = &feed->analysis->recording;
    if (recording->live && live_end_on_signal(fileno(recording->stream)))
        return EXIT_FAILURE;
    if (!feed->consumer->uses_terminal)
        progress_start(&feed->progress, recording->length);
    int result = 0;
    while (!result && !recording->ended) {
        progress_show(&feed->progress, recording->samples_read);
        result = push_next(feed) || collect(feed, recording->ended ? 0 : SLOTS - 1);
    }
    progress_end(&feed->progress);
    return result;
}

static enum feed_result judge(const struct feed *feed, bool failed)
{
    const struct recording *recording = &feed->analysis->recording;
    if (failed && !(feed->daemon_failed && recording->live && feed->rows))
        return FEED_FAILED;
    if (analysis_check_length(feed->analysis, recording->samples_read))
        return FEED_FAILED;
    if (failed)
        report_warning("the result stops where the daemon failed");
    else if (feed->interrupted)
        report_warning("the daemon was interrupted: the result lacks %" PRIu64 " of %" PRIu64
                       " samples",
                       feed->missed_samples, recording->samples_read);
    else
        return FEED_WHOLE;
    return feed->rows ? FEED_PARTIAL : FEED_FAILED;
}

enum feed_result feed_run(struct analysis *analysis, const char *address,
                          const struct consumer *consumer)
{
    struct feed feed = { .analysis = analysis, .consumer = consumer };
    bool failed = report_library(fftd_connect(address, &feed.client)) ||
                  report_library(fftd_stream_open(feed.client, &analysis->spec, &feed.stream)) ||
                  make_ring(&feed) || pump(&feed);
    fftd_close(feed.client);
    samples_release(&feed.ring);
    free(feed.power);
    return judge(&feed, failed);
}
