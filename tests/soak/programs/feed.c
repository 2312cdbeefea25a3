#include "tests/soak/programs/feed.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

struct slot {
    uint64_t id;
    uint64_t start, end; /* of the piece's samples */
    char *input, *output;
};

struct feed {
    struct session *session;
    const struct chain *chain;
    fftd_stream *stream;
    uint64_t room;        /* of each output */
    struct signal signal; /* what was pushed since the latest gap */
    uint64_t covered;     /* every sample before this has had its result, or lies in a gap */
    struct slot slots[SESSION_DEPTH];
};

static void push(struct feed *feed, struct slot *slot, uint64_t count, bool is_last)
{
    slot->start = feed->signal.end;
    slot->end = feed->signal.end += count;
    memset(slot->output, SAMPLES_POISON_BYTE, feed->room);
    chain_fill(feed->chain, (struct signal){ feed->signal.seed, slot->start, slot->end },
               slot->input);
    struct fftd_piece piece = { .size = sizeof piece,
                                .input = slot->input,
                                .count = count,
                                .output = slot->output,
                                .flags = is_last ? FFTD_FLUSH : 0 };
    client_require(fftd_stream_push(feed->stream, &piece, &slot->id), "fftd_stream_push");
}

/* A new daemon has none of the stream's history, so a new signal starts after the gap. */
static void skip_gap(struct feed *feed, const struct fftd_outcome *outcome, uint64_t end)
{
    if (!feed->session->expects_kills || !outcome->interrupted ||
        outcome->gap_first != feed->covered || outcome->gap_first + outcome->gap_count != end)
        program_fail("lost result: a gap of %" PRIu64 " samples from %" PRIu64
                     " does not explain those from %" PRIu64 " to %" PRIu64,
                     outcome->gap_count, outcome->gap_first, feed->covered, end);
    feed->signal.start = feed->covered = end;
}

static void finish(struct feed *feed, const struct slot *slot)
{
    struct session *session = feed->session;
    struct fftd_outcome outcome;
    int code = session_wait(session, &outcome);
    if (outcome.id != slot->id)
        program_fail("wrong result: piece %" PRIu64 " is out of order", outcome.id);
    if (session_was_killed(session, code)) {
        skip_gap(feed, &outcome, slot->end);
        session->tally.lost++;
        return;
    }
    client_require(code, "a piece");
    if (outcome.interrupted)
        skip_gap(feed, &outcome, slot->start);
    if (outcome.count && outcome.first != feed->covered)
        program_fail("lost result: a stream skips from sample %" PRIu64, feed->covered);
    feed->covered += chain_check(feed->chain, feed->signal, &outcome, slot->output);
    session->tally.checked++;
}

static void drain(struct feed *feed, const struct episode *episode)
{
    fftd_stream_close(feed->stream);
    for (uint64_t i = 0; i < episode->depth; i++)
        finish(feed, &feed->slots[(episode->jobs + i) % episode->depth]);
    uint64_t length = feed->signal.end - feed->signal.start;
    if (length && feed->covered != feed->signal.start + chain_coverage(feed->chain, length))
        program_fail("lost result: a stream ends at sample %" PRIu64, feed->covered);
}

void feed_run(struct session *session, const struct episode *episode, const struct chain *chain,
              uint64_t most_samples)
{
    struct feed feed = { session, chain, .signal = { .seed = session_draw(session, UINT64_MAX) } };
    client_require(fftd_stream_open(session->client, &chain->spec, &feed.stream),
                   "fftd_stream_open");
    client_require(fftd_stream_bytes(feed.stream, most_samples, &feed.room), "fftd_stream_bytes");
    session->tally.streams++;

    uint64_t depth = episode->depth, input_bytes = most_samples * chain->sample_bytes;
    assert(depth > 0);
    struct memory inputs = session_allocate(session, episode, depth * input_bytes);
    struct memory outputs = session_allocate(session, episode, depth * feed.room);
    for (uint64_t i = 0; i < depth; i++) {
        feed.slots[i].input = inputs.at + i * input_bytes;
        feed.slots[i].output = outputs.at + i * feed.room;
    }
    bool is_even = session_draw(session, 2);
    for (uint64_t job = 0; job < episode->jobs; job++) {
        struct slot *slot = &feed.slots[job % depth];
        if (job >= depth)
            finish(&feed, slot);
        /* A tiny piece among large ones takes another route, and must still keep its place. */
        uint64_t most = session_draw(session, 4) ? most_samples : CHAIN_FRAME;
        uint64_t count = is_even ? most_samples : 1 + session_draw(session, most);
        push(&feed, slot, count, job + 1 == episode->jobs);
    }
    if (episode->walks_out) {
        session->tally.abandoned += depth;
        session_leave(session);
    } else {
        drain(&feed, episode);
    }
    session_free(session, inputs);
    session_free(session, outputs);
}
