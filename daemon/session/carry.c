#include "daemon/session/carry.h"

#include <string.h>

#include "protocol/common/sizes.h"

#define SPARE_SHARE 8

uint64_t carry_pitch(const struct cursor *cursor)
{
    return cursor->slide.span + cursor->slide.span / SPARE_SHARE;
}

uint64_t carry_block_bytes(const struct cursor *cursor)
{
    return saturated_product(cursor->planes * cursor_bytes(cursor, 1), carry_pitch(cursor));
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
    return (step->moved + step->fresh) * cursor_bytes(cursor, 1);
}

bool carry_is_copied(const struct cursor *cursor, const struct carry_step *step)
{
    return step->copied_bytes == cursor->planes * plane_bytes(cursor, step);
}

uint64_t carry_next_byte(const struct cursor *cursor, const struct carry_step *step)
{
    uint64_t unit = cursor_bytes(cursor, 1), width = plane_bytes(cursor, step);
    uint64_t plane = step->copied_bytes / width, at = step->copied_bytes % width;
    return (plane + 1) * step->count * unit - smaller(width - at, step->fresh * unit);
}

uint64_t carry_copy(const struct cursor *cursor, struct carry_step *step, const char *present,
                    struct carry_source piece, char *next, uint64_t credit)
{
    uint64_t unit = cursor_bytes(cursor, 1), pitch = carry_pitch(cursor) * unit;
    uint64_t width = plane_bytes(cursor, step), moved = step->moved * unit;
    uint64_t allowed = credit * CARRY_BYTES_PER_CREDIT, spent = 0;
    uint64_t wrap = piece.wrap ? piece.wrap : UINT64_MAX;
    while (spent < allowed && !carry_is_copied(cursor, step)) {
        uint64_t plane = step->copied_bytes / width, at = step->copied_bytes % width;
        uint64_t bytes = smaller((at < moved ? moved : width) - at, allowed - spent);
        uint64_t from = carry_next_byte(cursor, step);
        if (at >= moved)
            bytes = smaller(bytes, smaller(excess(piece.arrived, from), wrap - from % wrap));
        if (bytes == 0)
            break;
        const char *source = at < moved ? present + plane * pitch + step->moved_from * unit + at
                                        : piece.samples + from % wrap;
        memcpy(next + plane * pitch + step->end * unit - (width - at), source, bytes);
        step->copied_bytes += bytes;
        spent += larger(bytes, CARRY_PLANE_BYTES);
    }
    return spent / CARRY_BYTES_PER_CREDIT;
}
