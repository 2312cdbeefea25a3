#include "tests/library/feed.h"

#include <math.h>

const float feed_taps[FEED_TAPS] = { 1, -2, 0.5F };

float feed_sample(uint64_t index)
{
    return (float)(index * index % 101) - 50;
}

void feed_check_filtered(const float *output, uint64_t first, uint64_t count, uint64_t start,
                         uint64_t end)
{
    for (uint64_t at = first; at < first + count; at++) {
        float sum = 0;
        for (uint64_t k = 0; k < FEED_TAPS && at >= start + k; k++)
            sum += at - k < end ? feed_taps[k] * feed_sample(at - k) : 0;
        assert_true(fabsf(output[at - first] - sum) < 0.01F);
    }
}

struct feed *feed_open(fftd_client *client, enum feed_kind kind)
{
    struct feed *feed = calloc(1, sizeof *feed);
    *feed = (struct feed){ .client = client, .kind = kind };
    struct fftd_spec spec =
        support_spec(kind == FEED_SUMS ? "rfft f32 0 frame=8 reduce=sum group=4 bins=1"
                                       : "convolve f32 0 filter_shape=3");
    fftd_array *filter = NULL;
    if (kind == FEED_FILTER)
        assert_ok(
            fftd_array_create(client, FFTD_F32, 1, (uint64_t[]){ FEED_TAPS }, feed_taps, &filter));
    spec.filter = filter;
    assert_ok(fftd_stream_open(client, &spec, &feed->stream));
    fftd_array_destroy(filter);

    uint64_t room;
    void *shared;
    assert_ok(fftd_stream_bytes(feed->stream, FEED_MOST, &room));
    assert_in_range(room, 1, sizeof feed->slots[0]->output);
    assert_ok(fftd_alloc(client, sizeof(struct feed_slot[FEED_DEPTH]), &shared));
    feed->slots[0] = shared;
    feed->slots[1] = calloc(FEED_DEPTH, sizeof(struct feed_slot));
    return feed;
}

static struct feed_slot *slot_of(const struct feed *feed, uint64_t piece, uint64_t mix)
{
    return &feed->slots[mix % 2][piece % FEED_DEPTH];
}

static float *output_of(const struct feed *feed, uint64_t piece)
{
    return slot_of(feed, piece, piece / 2)->output;
}

void feed_push(struct feed *feed, uint64_t count, uint64_t flags)
{
    if (feed->pushed - feed->taken == FEED_DEPTH)
        feed_take(feed);
    struct feed_slot *slot = slot_of(feed, feed->pushed, feed->pushed);
    float *output = output_of(feed, feed->pushed++);
    memset(output, 0xff, sizeof slot->output);
    for (uint64_t i = 0; i < count; i++)
        slot->input[i] = feed_sample(feed->position++);
    struct fftd_piece piece = { .size = sizeof piece,
                                .input = slot->input,
                                .count = count,
                                .output = output,
                                .flags = flags,
                                .context = feed };
    assert_ok(fftd_stream_push(feed->stream, &piece, &slot->id));
}

static void check_sums(struct feed *feed, const struct fftd_outcome *outcome, const float *output)
{
    assert_int_equal(outcome->output_bytes, outcome->count * 2 * sizeof *output);
    for (uint64_t row = 0; row < outcome->count; row++) {
        uint64_t frames = row + 1 < outcome->count ? FEED_GROUP : outcome->frames;
        float sum = 0;
        for (uint64_t i = 0; i < frames * FEED_FRAME; i++)
            sum += feed_sample(feed->covered++);
        assert_true(fabsf(output[2 * row] - sum) < 0.01F);
    }
}

/* A flush gives a tail past the last sample. */
static void check_filtered(struct feed *feed, const struct fftd_outcome *outcome,
                           const float *output, bool is_flush)
{
    assert_int_equal(outcome->output_bytes, outcome->count * sizeof *output);
    feed->covered += outcome->count - (is_flush ? FEED_TAPS - 1 : 0);
    feed_check_filtered(output, outcome->first, outcome->count, feed->start, feed->covered);
}

static void check(struct feed *feed, const struct fftd_outcome *outcome, const float *output,
                  bool is_flush)
{
    if (outcome->count == 0) {
        assert_int_equal(outcome->output_bytes, 0);
        return;
    }
    assert_int_equal(outcome->first, feed->covered);
    if (feed->kind == FEED_SUMS)
        check_sums(feed, outcome, output);
    else
        check_filtered(feed, outcome, output, is_flush);
}

static void pass_gap(struct feed *feed, const struct fftd_outcome *outcome)
{
    float output[FEED_MOST];
    struct fftd_outcome rest = { .size = sizeof rest };
    assert_ok(fftd_stream_rest(feed->stream, output, &rest));
    check(feed, &rest, output, true);
    assert_int_equal(outcome->gap_first, feed->covered);
    feed->start = feed->covered += outcome->gap_count;
    feed->missed += outcome->gap_count;
    feed->rests += rest.count > 0;
    feed->interruptions++;
}

static int take(struct feed *feed, bool is_flush)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    int code = fftd_wait(feed->client, FFTD_ANY_JOB, PATIENCE_MS, &outcome);
    assert_int_equal(outcome.id, slot_of(feed, feed->taken, feed->taken)->id);
    assert_ptr_equal(outcome.context, feed);
    assert_true(!code || (outcome.interrupted && outcome.count == 0));
    feed->failures += code != 0;
    if (outcome.interrupted)
        pass_gap(feed, &outcome);
    check(feed, &outcome, output_of(feed, feed->taken++), is_flush);
    return code;
}

int feed_take(struct feed *feed)
{
    return take(feed, false);
}

void feed_take_all(struct feed *feed)
{
    while (feed->taken < feed->pushed)
        feed_take(feed);
}

void feed_close(struct feed *feed)
{
    feed_take_all(feed);
    feed_push(feed, 0, FFTD_FLUSH);
    assert_ok(take(feed, true));
    assert_in_range(feed->position - feed->covered, 0,
                    feed->kind == FEED_SUMS ? FEED_FRAME - 1 : 0);
    fftd_stream_close(feed->stream);
    assert_ok(fftd_free(feed->client, feed->slots[0]));
    free(feed->slots[1]);
    free(feed);
}
