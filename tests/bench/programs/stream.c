/* Times a stream of complex floats through a complex filter, in shared buffers.
 *
 *     bench_stream --taps N --piece SAMPLES [--pieces N] [--depth N] [--runs N] [--seed N]
 *
 * A run pushes all the pieces, `depth` at a time, and flushes. One more comes first, as a warm-up.
 * Outside the timing, the output is poisoned before every run and checked after it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/check_filter.h"
#include "tests/bench/programs/client.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

struct feed {
    uint64_t taps, piece_samples, depth, seed;
    fftd_client *client;
    fftd_stream *stream;
    char *filter, *signal;
    struct arrays outputs; /* one for each piece */
    struct stretch *results;
    uint64_t first; /* the stream's index of this run's first sample */
    struct check_filter check;
};

static void open_stream(struct feed *feed)
{
    uint64_t bytes = feed->taps * sizeof(float complex);
    feed->filter = program_allocate(1, bytes);
    samples_fill(&(struct arrays){ &feed->filter, 1, bytes }, SAMPLES_FLOAT, ~feed->seed);
    fftd_array *filter;
    client_require(
        fftd_array_create(feed->client, FFTD_CF32, 1, &feed->taps, feed->filter, &filter),
        "fftd_array_create");
    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_CONVOLVE,
                              .dtype = FFTD_CF32,
                              .rank = 1,
                              .shape = { feed->piece_samples },
                              .filter = filter };
    client_require(fftd_stream_open(feed->client, &spec, &feed->stream), "fftd_stream_open");
    fftd_array_destroy(filter);
    client_require(fftd_stream_bytes(feed->stream, feed->piece_samples, &feed->outputs.bytes),
                   "fftd_stream_bytes");
}

static uint64_t signal_bytes(const struct feed *feed)
{
    return feed->outputs.count * feed->piece_samples * sizeof(float complex);
}

static void allocate_array(void *context, uint64_t index)
{
    struct feed *feed = context;
    if (index == 0)
        feed->signal = client_allocate(feed->client, signal_bytes(feed));
    else
        feed->outputs.at[index - 1] = client_allocate(feed->client, feed->outputs.bytes);
}

static void open_feed(struct feed *feed)
{
    uint64_t pieces = feed->outputs.count;
    feed->client = client_connect();
    open_stream(feed);
    feed->outputs.at = program_allocate(pieces, sizeof(char *));
    feed->results = program_allocate(pieces, sizeof *feed->results);
    parallel_for(1 + pieces, allocate_array, feed);
    samples_fill(&(struct arrays){ &feed->signal, 1, signal_bytes(feed) }, SAMPLES_FLOAT,
                 feed->seed);
    samples_poison(&feed->outputs);
    feed->check.signal = (struct stretch){ (void *)feed->signal, 0, pieces * feed->piece_samples };
    feed->check.taps = (struct stretch){ (void *)feed->filter, 0, feed->taps };
    check_filter_prepare(&feed->check);
}

static void close_feed(struct feed *feed)
{
    check_filter_release(&feed->check);
    fftd_stream_close(feed->stream);
    fftd_close(feed->client);
    free(feed->outputs.at);
    free(feed->results);
    free(feed->filter);
}

static void push_piece(const struct feed *feed, uint64_t index)
{
    struct fftd_piece piece = { .size = sizeof piece,
                                .input = feed->check.signal.samples + index * feed->piece_samples,
                                .count = feed->piece_samples,
                                .output = feed->outputs.at[index],
                                .flags = index + 1 == feed->outputs.count ? FFTD_FLUSH : 0 };
    client_require(fftd_stream_push(feed->stream, &piece, NULL), "fftd_stream_push");
}

static void finish_piece(struct feed *feed, uint64_t index)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    client_require(fftd_wait(feed->client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome), "fftd_wait");
    feed->results[index] = (struct stretch){ (void *)feed->outputs.at[index],
                                             outcome.first - feed->first, outcome.count };
}

static double time_run(struct feed *feed)
{
    uint64_t pieces = feed->outputs.count, pushed = 0;
    double start = program_seconds();
    for (uint64_t finished = 0; finished < pieces; finished++) {
        while (pushed < pieces && pushed - finished < feed->depth)
            push_piece(feed, pushed++);
        finish_piece(feed, finished);
    }
    double seconds = program_seconds() - start;
    check_filter_output(&feed->check, feed->results, pieces);
    samples_poison(&feed->outputs);
    feed->first += feed->check.signal.count;
    return seconds;
}

int main(int argc, char **argv)
{
    struct feed feed = { .depth = 4, .seed = 1, .outputs = { .count = 1 } };
    uint64_t runs = 1, run = 0;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "taps", .number = &feed.taps },
                                              { "piece", .number = &feed.piece_samples },
                                              { "pieces", .number = &feed.outputs.count },
                                              { "depth", .number = &feed.depth },
                                              { "runs", .number = &runs },
                                              { "seed", .number = &feed.seed },
                                              { 0 } });
    if (!feed.taps || !feed.piece_samples)
        program_fail("--taps or --piece is missing");
    open_feed(&feed);
    time_run(&feed);

    double *seconds = program_allocate(runs, sizeof *seconds);
    for (; program_await_turn(run, runs); run++)
        seconds[run] = time_run(&feed);

    printf("{\"run_bytes\": %" PRIu64 ", ", signal_bytes(&feed));
    program_print_times("runs_s", seconds, run);
    printf("\"checked\": %" PRIu64 ", \"worst_error\": %.3g}\n", feed.check.rounds,
           feed.check.worst_error);
    free(seconds);
    close_feed(&feed);
    return EXIT_SUCCESS;
}
