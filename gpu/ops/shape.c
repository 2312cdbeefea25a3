#include "gpu/ops/shape.h"

#include <string.h>

#include "gpu/ops/fft.h"
#include "protocol/common/sizes.h"

/* Gives each transformed axis its place in the FFT's array: the order of memory, except that the
 * axis which a real transform halves comes last. */
static int axis_role(const struct spec *spec, int32_t axis)
{
    bool is_real = transform_has(spec->transform, GIVES_HALF | TAKES_HALF);
    int32_t halved = is_real ? spec->axes[spec->axis_count - 1] : -1;
    int role = LAST_AXIS;
    for (uint32_t i = 0; i < spec->axis_count && axis != halved; i++)
        if (spec->axes[i] > axis || spec->axes[i] == halved)
            role--;
    return role;
}

static void add_dim(struct chain *chain, int role, uint64_t input, uint64_t output)
{
    chain->role[chain->rank] = (int8_t)role;
    chain->input.shape[chain->rank] = input;
    chain->output.shape[chain->rank++] = output;
}

static void add_steps(struct chain *chain, uint64_t steps)
{
    chain->step_dim = chain->rank;
    add_dim(chain, CHAIN_BATCH, steps, steps);
}

static void add_axis(const struct draft *draft, uint32_t position)
{
    struct chain *chain = draft->chain;
    const struct spec *spec = draft->spec;
    const struct slide *slide = &chain->input.slide;
    uint64_t kept = geometry_kept(spec, position);
    if (chain->input.slides)
        add_steps(chain, spec->frame ? geometry_frames(spec) : divide_up(kept, slide->hop));
    if (draft->has_blocks)
        add_dim(chain, LAST_AXIS, slide->span, slide->hop);
    else
        add_dim(chain, draft->roles[position], geometry_taken(spec, position),
                spec->peak ? 1 : kept);
}

static void merge_dims(const struct draft *draft)
{
    struct chain *chain = draft->chain;
    const struct spec *spec = draft->spec;
    add_dim(chain, CHAIN_BATCH, 1, 1);
    for (uint32_t dim = 0; dim < spec->rank; dim++) {
        uint32_t last = chain->rank - 1;
        int position = spec_axis_position(spec, dim);
        if (position >= 0)
            add_axis(draft, (uint32_t)position);
        else if (dim == 0 && spec->reduce && !spec->frame)
            add_steps(chain, spec->shape[0]);
        else if (chain->role[last] == CHAIN_BATCH && (last == 0 || last != chain->step_dim))
            chain->output.shape[last] = chain->input.shape[last] *= spec->shape[dim];
        else if (spec->shape[dim] != 1)
            add_dim(chain, CHAIN_BATCH, spec->shape[dim], spec->shape[dim]);
    }
}

static void choose_steps(struct chain *chain)
{
    const uint64_t *shape = chain->input.shape;
    bool is_given = chain->step_dim != 0;
    uint64_t transforms = 1;
    chain->planes = shape[0];
    for (uint32_t dim = 1; dim < chain->rank; dim++) {
        if (chain->role[dim] != CHAIN_BATCH)
            continue;
        if (shape[dim] == 0)
            chain->planes = 0;
        else if (!is_given && (chain->step_dim == 0 || shape[dim] > shape[chain->step_dim]))
            chain->step_dim = dim;
        transforms *= larger(shape[dim], 1);
    }
    chain->steps = chain->step_dim ? shape[chain->step_dim] : 1;
    chain->channels = transforms / chain->steps;
}

/* Few different ones, since a GPU compiles kernels for each; and even, for a real FFT. */
static uint64_t fast_length(uint64_t least)
{
    uint64_t power = power_of_two_above(least);
    for (uint64_t eighths = 5; eighths <= 6 && power >= 16; eighths++)
        if (power / 8 * eighths >= least)
            return power / 8 * eighths;
    return power;
}

static uint64_t transform_length(const struct draft *draft, uint32_t position)
{
    const struct spec *spec = draft->spec;
    if (spec->length_count)
        return spec->lengths[position];
    if (draft->has_blocks)
        return draft->chain->input.slide.span;
    /* The circle may wrap what the mode leaves out. */
    uint64_t filter = geometry_filter_size(spec, position);
    uint64_t full = geometry_taken(spec, position) + filter - 1;
    return fast_length(larger(full - geometry_mode_start(spec, position), filter));
}

/* A DCT or DST of type 1 is the FFT of its signal's even or odd extension. */
static uint64_t fft_length(const struct spec *spec, uint64_t length)
{
    if (spec->type != 1)
        return length;
    return 2 * (transform_has(spec->transform, IS_SINE) ? length + 1 : length - 1);
}

/* cuFFT lets the rows of a real batch of odd length leak into each other, so those run as
 * complex. */
static enum fft_kind choose_kind(const struct spec *spec, bool may_be_real)
{
    if (transform_has(spec->transform, TAKES_HALF) || forward_type(spec) == 3)
        return may_be_real ? FFT_TO_REAL : FFT_INVERSE;
    if (spec_is_real_to_real(spec))
        return may_be_real && spec->type != 4 ? FFT_FROM_REAL : FFT_FORWARD;
    if (transform_has(spec->transform, IS_INVERSE))
        return FFT_INVERSE;
    bool is_real = transform_has(spec->transform, GIVES_HALF) || spec_gives_real(spec);
    return is_real && may_be_real ? FFT_FROM_REAL : FFT_FORWARD;
}

static void choose_fft(struct draft *draft, bool is_all_complex)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        int role = draft->roles[i];
        draft->lengths[role] = transform_length(draft, i);
        draft->fft_lengths[role] = fft_length(spec, draft->lengths[role]);
    }
    chain->real_length = draft->fft_lengths[LAST_AXIS];
    chain->fft.kind = (uint16_t)choose_kind(spec, chain->real_length % 2 == 0 && !is_all_complex);
    chain->fft.is_double = dtype_is_double(spec->dtype);
    for (int axis = 0; axis < STAGE_AXES; axis++)
        if (draft->fft_lengths[axis] > 1)
            chain->fft.length[chain->fft.rank++] = draft->fft_lengths[axis];
}

static void describe_fft_array(const struct draft *draft, struct chain_side *side)
{
    const struct chain *chain = draft->chain;
    bool is_output = side == &chain->output && !spec_has_filter(draft->spec);
    if (spec_is_real_to_real(draft->spec)) {
        side->fft_dtype = dtype_of(false, chain->fft.is_double);
        memcpy(side->fft_size, draft->lengths, sizeof side->fft_size);
    } else {
        side->fft_dtype = fft_dtype(&chain->fft, is_output);
        fft_sizes(draft, is_output, side->fft_size);
    }
    side->fft_bytes = axes_product(side->fft_size) * dtype_bytes(side->fft_dtype);
    side->needs_stage |= side->dtype != side->fft_dtype;
}

static void describe_side(const struct draft *draft, struct chain_side *side)
{
    const struct chain *chain = draft->chain;
    bool is_output = side == &chain->output;
    bool slides = side->slides;
    side->bands = is_output ? larger(chain->filter.templates, 1) * chain->rows.layers : 1;
    side->unit_bytes = side->element_bytes;
    for (uint32_t dim = 1; dim < chain->rank; dim++) {
        int role = (int)chain->role[dim];
        if (dim < chain->step_dim)
            side->bands *= side->shape[dim];
        else if (dim > chain->step_dim && !(slides && role == LAST_AXIS))
            side->unit_bytes *= side->shape[dim];
        if (role == CHAIN_BATCH)
            continue;
        if (role != STAGE_AXES - (int)(chain->rank - dim))
            side->is_reordered = side->needs_stage = true;
        else if (side->shape[dim] != side->fft_size[role])
            side->needs_stage = true;
    }
    if (!slides) {
        struct part all = { .steps = chain->steps };
        side->slide = (struct slide){ 1, 1, 0 };
        side->length = is_output ? chain_rows(chain, all).steps : chain->steps;
    } else if (is_output) {
        side->slide = (struct slide){ chain->input.slide.hop, chain->input.slide.hop, 0 };
        side->length = geometry_kept(draft->spec, 0);
    } else {
        side->length = draft->spec->shape[draft->spec->axes[0]];
    }
}

void shape_begin(struct draft *draft, const struct layout *layout, bool is_all_complex)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        draft->lengths[axis] = draft->fft_lengths[axis] = 1;
    for (uint32_t i = 0; i < spec->axis_count; i++)
        draft->roles[i] = axis_role(spec, spec->axes[i]);
    chain->input.slides = geometry_slides(spec, &chain->input.slide);
    chain->output.slides = draft->has_blocks = chain->input.slides && !spec->frame;
    merge_dims(draft);
    choose_steps(chain);
    choose_fft(draft, is_all_complex);

    chain->rows.group = chain->rows.layers = 1;
    chain->input.dtype = spec->dtype;
    chain->input.element_bytes = dtype_bytes(spec->dtype);
    chain->output.dtype = layout->dtype;
    chain->output.element_bytes =
        dtype_bytes(layout->dtype) * (spec->peak ? layout->shape[layout->rank - 1] : 1);
    describe_fft_array(draft, &chain->input);
    describe_fft_array(draft, &chain->output);
}

void shape_end(const struct draft *draft)
{
    describe_side(draft, &draft->chain->input);
    describe_side(draft, &draft->chain->output);
}
