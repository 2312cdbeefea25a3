/* A stream's carry holds the right samples, and the loop copies little of it at a time. */
#include "daemon/session/carry.h"
#include "protocol/common/sizes.h"
#include "tests/unit/draw.h"
#include "tests/unit/unit.h"

#define PIECES 40

struct signal {
    struct cursor cursor;
    uint8_t *block;
    uint64_t end, seen;
    uint64_t copied; /* in samples of one plane */
};

/* Never 0, so that each byte that is copied changes a new block. */
static uint8_t sample_at(uint64_t plane, uint64_t index)
{
    return (uint8_t)(1 + (plane * 131 + index) % 251);
}

static uint64_t count_written(const uint8_t *block, uint64_t bytes)
{
    uint64_t count = 0;
    for (uint64_t i = 0; i < bytes; i++)
        count += block[i] != 0;
    return count;
}

static void check_carried(const struct signal *signal, uint64_t start, uint64_t count)
{
    for (uint64_t plane = 0; plane < signal->cursor.planes; plane++) {
        const uint8_t *carried = signal->block + plane * carry_pitch(&signal->cursor) + start;
        for (uint64_t i = 0; i < count; i++)
            if (carried[i] != sample_at(plane, signal->seen - count + i))
                fail_msg("sample %zu of plane %zu is wrong", (size_t)i, (size_t)plane);
    }
}

/* Passes the piece through a small window, and refills that as far as the copy allows. */
static void copy_in_turns(const struct signal *signal, struct carry_step *step,
                          const uint8_t *piece, uint8_t *next)
{
    const struct cursor *cursor = &signal->cursor;
    uint64_t bytes = carry_block_bytes(cursor), written = count_written(next, bytes);
    char window[4096];
    struct carry_source source = { .samples = (const char *)piece };
    if (draw_one_in(2))
        source = (struct carry_source){ .samples = window, .wrap = sizeof window - draw_below(99) };
    while (!carry_is_copied(cursor, step)) {
        uint64_t credit = draw_size(4), before = written, end = cursor->planes * step->count;
        if (source.wrap)
            end = smaller(end, carry_next_byte(cursor, step) + source.wrap);
        for (; source.wrap && source.arrived < end; source.arrived++)
            window[source.arrived % source.wrap] = (char)piece[source.arrived];
        source.arrived = end;
        carry_copy(cursor, step, (const char *)signal->block, source, (char *)next, credit);
        written = count_written(next, bytes);
        assert_in_range(written - before, 1, credit * CARRY_BYTES_PER_CREDIT);
    }
}

static void push(struct signal *signal, uint64_t count)
{
    struct advance advance;
    struct fault fault;
    struct cursor *cursor = &signal->cursor;
    assert_int_equal(cursor_advance(cursor, &(struct piece){ .count = count }, &advance, &fault),
                     0);
    uint8_t *piece = calloc(cursor->planes * count + 1, 1);
    for (uint64_t i = 0; i < cursor->planes * count; i++)
        piece[i] = sample_at(i / count, signal->seen + i % count);
    struct carry_step step = carry_plan(cursor, signal->end, count, &advance);
    uint8_t *next = step.needs_block ? calloc(1, carry_block_bytes(cursor)) : signal->block;
    if (step.end)
        copy_in_turns(signal, &step, piece, next);
    /* The piece's own job reads them after the copy. */
    if (advance.carried)
        check_carried(signal, step.start, advance.carried);
    if (step.needs_block)
        free(signal->block);
    signal->block = next;
    signal->end = step.end;
    signal->seen += count;
    signal->copied += step.moved + step.fresh;
    free(piece);
}

UNIT_TEST(random_frames_and_pieces)
{
    for (int round = 0; round < 300; round++) {
        struct spec spec = { .transform = TRANSFORM_RFFT, .dtype = DTYPE_U8, .rank = 2 };
        spec.shape[0] = draw_size(12);
        spec.frame = 1 + draw_size(15) / spec.shape[0];
        spec.hop = draw_one_in(2) ? 1 + draw_below(2 * spec.frame) : draw_size(3);
        struct signal signal = { 0 };
        struct fault fault;
        assert_int_equal(cursor_open(&signal.cursor, &spec, 0, &fault), 0);
        for (int piece = 0; piece < PIECES; piece++)
            push(&signal, draw_below(draw_one_in(8) ? 2 * spec.frame : 3));
        assert_in_range(signal.copied, 0, 10 * signal.seen);
        free(signal.block);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(random_frames_and_pieces) };
    draw_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
