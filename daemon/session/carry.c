#include "daemon/session/carry.h"

#include <string.h>

#include "protocol/common/sizes.h"

#define SPARE_SHARE 8

uint64_t carry_pitch(const struct cursor *cursor)
{
    uint64_t span = cursor->slide.span, granule = cursor_granule(cursor);
    return round_up(span + span / SPARE_SHARE + granule - 1, granule);
}

uint64_t carry_block_bytes(const struct cursor *cursor)
{
    return saturated_product(cursor->planes, cursor_bytes(cursor, carry_pitch(cursor)));
}

struct carry_step carry_plan(const struct cursor *cursor, uint64_t end, uint64_t count,
                             const struct advance *advance)
{
    struct carry_step step = { .count = count,
                               .start = end - advance->carried,
                               .fresh = smaller(advance->kept, count) };
    if (advance->kept == 0)
        return step;
    step.needs_block = end == 0 || end + step.fresh > carry_pitch(cursor);
    step.moved = step.needs_block ? advance->kept - step.fresh : 0;
    step.moved_from = end - step.moved;
    step.end = (step.needs_block ? step.moved : end) + step.fresh;
    return step;
}

static uint64_t plane_bytes(const struct cursor *cursor, const struct carry_step *step)
{
    return cursor_bytes(cursor, step->moved + step->fresh);
}

bool carry_is_copied(const struct cursor *cursor, const struct carry_step *step)
{
    return step->copied_bytes == cursor->planes * plane_bytes(cursor, step);
}

/* Counted among the piece's samples, without any headers. */
static uint64_t next_sample_byte(const struct cursor *cursor, const struct carry_step *step)
{
    uint64_t width = plane_bytes(cursor, step);
    uint64_t plane = step->copied_bytes / width, at = step->copied_bytes % width;
    return (plane + 1) * cursor_bytes(cursor, step->count) -
           smaller(width - at, cursor_bytes(cursor, step->fresh));
}

uint64_t carry_next_byte(const struct cursor *cursor, const struct carry_step *step)
{
    return packets_place(cursor->packets, next_sample_byte(cursor, step));
}

uint64_t carry_copy(const struct cursor *cursor, struct carry_step *step, const char *present,
                    struct carry_source piece, char *next, uint64_t credit)
{
    uint64_t pitch = cursor_bytes(cursor, carry_pitch(cursor)),
             end = cursor_bytes(cursor, step->end);
    uint64_t width = plane_bytes(cursor, step), moved = cursor_bytes(cursor, step->moved);
    uint64_t moved_from = cursor_bytes(cursor, step->moved_from);
    uint64_t allowed = credit * CARRY_BYTES_PER_CREDIT, spent = 0;
    uint64_t wrap = piece.wrap ? piece.wrap : UINT64_MAX;
    while (spent < allowed && !carry_is_copied(cursor, step)) {
        uint64_t plane = step->copied_bytes / width, at = step->copied_bytes % width;
        uint64_t bytes = smaller((at < moved ? moved : width) - at, allowed - spent);
        uint64_t sample = next_sample_byte(cursor, step);
        uint64_t from = packets_place(cursor->packets, sample);
        if (at >= moved)
            bytes = smaller(smaller(bytes, packets_run(cursor->packets, sample)),
                            smaller(excess(piece.arrived, from), wrap - from % wrap));
        if (bytes == 0)
            break;
        const char *source =
            at < moved ? present + plane * pitch + moved_from + at : piece.samples + from % wrap;
        memcpy(next + plane * pitch + end - (width - at), source, bytes);
        step->copied_bytes += bytes;
        spent += larger(bytes, CARRY_PLANE_BYTES);
    }
    return spent / CARRY_BYTES_PER_CREDIT;
}
