#include "protocol/cursor.h"

#include <inttypes.h>

#include "protocol/common/sizes.h"
#include "protocol/spec_rules.h"

/* Leaves room for signed sums of indices. */
#define MOST_INDEX (UINT64_C(1) << 62)

static int refuse(const char *message, struct fault *fault)
{
    return fault_set(fault, FAULT_INVALID, "%s", message);
}

/* Gives the stream's axis a size that is sure to resolve, and to slide. */
static int stand_in_for_size(struct spec *spec, uint32_t *axis, struct fault *fault)
{
    *axis = 0;
    if (spec_check_ranges(spec, fault))
        return fault->code;
    uint64_t size = 1;
    if (!spec_reduces_rows(spec)) {
        int64_t given = spec->axis_count ? spec->axes[0] : -1;
        if (given < -(int64_t)spec->rank || given >= spec->rank)
            return 0;
        *axis = (uint32_t)(given < 0 ? given + spec->rank : given);
        uint64_t filter = spec->filter_rank ? spec->filter_shape[spec->filter_rank - 1] : 0;
        uint64_t stride = spec_stride(spec);
        size = spec->frame ? geometry_taken(spec, 0)
                           : 16 * (smaller(filter, SPEC_MAX_ELEMENTS) + stride - 1) + 2 * KIB;
    }
    if (spec->overlap_add && !spec->frame && !spec->reduce) {
        if (*axis == 0)
            return 0;
        --*axis;
        size = 1;
    }
    uint64_t granule = units_in_whole_bytes(dtype_bits(spec->dtype));
    spec->shape[*axis] = round_up(size, granule * larger(spec->packet, 1));
    return 0;
}

static int check_stream(const struct cursor *cursor, const struct spec *spec, struct fault *fault)
{
    if (!cursor->is_filter && !spec->frame && !spec->reduce)
        return refuse("spec: a stream needs frame, reduce, overlap_add, or a linear filter along "
                      "one axis with no window, remove_mean or peak",
                      fault);
    if (spec->pad_count)
        return refuse("pad: a stream takes none", fault);
    if (cursor->is_filter && (spec->first_bin_count || spec->bin_count))
        return refuse("bins: the output of a filter's stream cannot be cropped", fault);
    if (spec->paired && spec->channel_axis == 0 && spec_reduces_rows(spec))
        return refuse("channel_axis: is the one that the stream's pieces extend", fault);
    if (cursor->layout.input_bytes == 0)
        return refuse("shape: the stream has no channels", fault);
    return cursor->start > MOST_INDEX ? refuse("first: is over 2^62", fault) : 0;
}

static void describe_filter(struct cursor *cursor, const struct spec *spec)
{
    cursor->expansion = larger(spec->overlap_add, 1);
    cursor->decimation = larger(spec->decimate, 1);
    cursor->average = larger(spec->average, 1);
    if (spec->overlap_add) {
        cursor->slide = (struct slide){ 1, 1, 0 };
        cursor->most_held = spec->lengths[0] - spec->overlap_add;
        cursor->tail = (int64_t)cursor->most_held;
        return;
    }
    cursor->most_held = cursor->slide.hop + geometry_filter_size(spec, 0) - 1;
    cursor->tail = (int64_t)geometry_filtered(spec, 0) - (int64_t)geometry_taken(spec, 0);
    if (spec->keep_grid)
        cursor->grid = cursor->decimation * cursor->average;
}

int cursor_open(struct cursor *cursor, struct spec *spec, uint64_t first, struct fault *fault)
{
    uint32_t axis;
    *cursor = (struct cursor){ .slide = { 1, 1, 0 }, .planes = 1, .grid = 1, .start = first };
    if (stand_in_for_size(spec, &axis, fault) || spec_resolve(spec, &cursor->layout, fault))
        return fault->code;
    cursor->is_filter = geometry_slides(spec, &cursor->slide) && !spec->frame;
    if (check_stream(cursor, spec, fault))
        return fault->code;
    cursor->sample_bits = dtype_bits(spec->dtype);
    for (uint32_t dim = 0; dim < spec->rank; dim++)
        if (dim != axis)
            *(dim < axis ? &cursor->planes : &cursor->sample_bits) *= spec->shape[dim];
    cursor->packets = spec_packets(spec);
    cursor->group = spec->reduce ? spec->group : 1;
    if (cursor->is_filter)
        describe_filter(cursor, spec);
    else if (spec->keep_grid)
        cursor->grid = cursor->slide.hop;
    return 0;
}

int cursor_input_bytes(const struct cursor *cursor, uint64_t count, uint64_t *bytes,
                       struct fault *fault)
{
    const uint64_t piece[] = { cursor->planes, cursor_bytes(cursor, count) };
    if (!is_multiple(count, cursor_granule(cursor)))
        return fault_set(fault, FAULT_INVALID,
                         "count: must be a multiple of %" PRIu64 ", to fill whole bytes",
                         cursor_granule(cursor));
    return spec_array_bytes("count", DTYPE_U8, piece, 2, bytes, fault)
               ? fault->code
               : spec_add_headers("count", cursor->packets, bytes, fault);
}

static int size_result(const struct cursor *cursor, uint64_t count, uint64_t rows,
                       struct layout *layout, struct fault *fault)
{
    *layout = cursor->layout;
    if (layout->time_dim >= 0)
        layout->shape[layout->time_dim] = rows;
    if (cursor_input_bytes(cursor, count, &layout->input_bytes, fault) ||
        spec_array_bytes("count", layout->dtype, layout->shape, layout->rank, &layout->output_bytes,
                         fault))
        return fault->code;
    if (rows == 0)
        layout->output_bytes = 0;
    return 0;
}

/* The samples at the start of the stretch that come before the grid. */
static uint64_t samples_skipped(const struct cursor *cursor)
{
    return cursor->grid > 1 ? round_up(cursor->start, cursor->grid) - cursor->start : 0;
}

static struct slide stretch_slide(const struct cursor *cursor)
{
    struct slide slide = cursor->slide;
    slide.lead -= (int64_t)samples_skipped(cursor);
    return slide;
}

/* Where the next step starts in the stretch; before it, for a filter's first. */
static int64_t next_position(const struct cursor *cursor)
{
    return (int64_t)(cursor->steps * cursor->slide.hop) - stretch_slide(cursor).lead;
}

/* They start at a whole byte. */
static uint64_t samples_carried(const struct cursor *cursor)
{
    int64_t position = next_position(cursor);
    return excess(cursor->seen, position < 0 ? 0 : (uint64_t)position & -cursor_granule(cursor));
}

static void advance_filter(const struct cursor *cursor, bool ends, struct advance *advance)
{
    uint64_t step_rows =
        cursor->slide.hop * cursor->expansion / cursor->decimation / cursor->average;
    int64_t samples = (int64_t)saturated_product(cursor->seen, cursor->expansion) + cursor->tail -
                      (int64_t)samples_skipped(cursor);
    uint64_t rows = cursor->seen && samples > 0
                        ? divide_up((uint64_t)samples, cursor->decimation) / cursor->average
                        : 0;
    advance->rows = ends ? excess(rows, saturated_product(cursor->steps, step_rows))
                         : saturated_product(advance->steps, step_rows);
    advance->steps = divide_up(advance->rows, step_rows);
}

static void advance_rows(struct cursor *cursor, const struct piece *piece, struct advance *advance)
{
    uint64_t steps = cursor->open_steps + advance->steps, group = cursor->group;
    uint64_t whole = group ? steps / group : 0, rest = steps - whole * group;
    if (cursor->open_steps)
        advance->first = cursor->open_first;
    /* A row that crossed a gap would put the later ones off their grid. */
    advance->ends_row = piece->flush || (piece->lost && group);
    advance->rows = whole + (advance->ends_row && rest);
    advance->last_frames = advance->rows > whole ? rest : group;
    cursor->open_steps = advance->ends_row ? 0 : rest;
    cursor->open_first = advance->first + whole * group * cursor->slide.hop;
}

int cursor_advance(struct cursor *cursor, const struct piece *piece, struct advance *advance,
                   struct fault *fault)
{
    uint64_t room = MOST_INDEX - cursor->start - cursor->seen;
    if (piece->count > room || piece->lost > room - piece->count)
        return refuse("count, lost: the samples' index would pass 2^62", fault);
    struct cursor next = *cursor;
    bool ends = piece->flush || piece->lost;
    const struct slide slide = stretch_slide(cursor);
    uint64_t carried = samples_carried(cursor);
    next.seen += piece->count;
    *advance = (struct advance){
        .carried = carried,
        .lead = (int64_t)(cursor->seen - carried) - next_position(cursor),
        .origin = cursor->start + cursor->seen - carried,
        .steps = slide_steps(&slide, next.seen) - cursor->steps,
        .open_steps = cursor->open_steps,
        .past_steps = cursor->steps,
        .first = cursor->start + samples_skipped(cursor) + cursor->steps * slide.hop,
    };
    if (next.is_filter)
        advance_filter(&next, ends, advance);
    else
        advance_rows(&next, piece, advance);
    if (size_result(cursor, piece->count, advance->rows, &advance->layout, fault))
        return fault->code;
    next.steps += advance->steps;
    if (ends) {
        next.start += next.seen + piece->lost;
        next.seen = next.steps = 0;
    }
    advance->kept = samples_carried(&next);
    *cursor = next;
    return 0;
}

int cursor_result_bytes(const struct cursor *cursor, uint64_t rows, uint64_t *bytes,
                        struct fault *fault)
{
    struct layout layout = { 0 };
    int code = cursor->layout.time_dim < 0 && rows > 1
                   ? refuse("count: the result has only one row", fault)
                   : size_result(cursor, 0, rows, &layout, fault);
    *bytes = code ? 0 : layout.output_bytes;
    return code;
}

int cursor_most_bytes(const struct cursor *cursor, uint64_t count, uint64_t *bytes,
                      struct fault *fault)
{
    const struct slide *slide = &cursor->slide;
    uint64_t steps = divide_up(smaller(count, MOST_INDEX), slide->hop), rows = 1;
    if (cursor->is_filter)
        rows = divide_up(saturated_product(count, cursor->expansion) + cursor->most_held,
                         cursor->decimation * cursor->average);
    else if (cursor->group)
        rows = divide_up(steps + cursor->group - 1, cursor->group);
    struct layout layout;
    int code = size_result(cursor, count, rows, &layout, fault);
    *bytes = code ? 0 : layout.output_bytes;
    return code;
}
