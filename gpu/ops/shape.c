#include "gpu/ops/shape.h"

#include <string.h>

#include "gpu/ops/fft.h"
#include "protocol/common/sizes.h"

/* Gives each transformed axis its place in the FFT's array: the order of memory, except that the
 * axis which a real transform halves comes last. */
static int axis_role(const struct spec *spec, int32_t axis)
{
    bool is_real = transform_has(spec->transform, GIVES_HALF | TAKES_HALF) ||
                   spec->filter_domain == DOMAIN_HALF_SPECTRUM;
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

/* What a step gives along an axis of the result. */
static uint64_t step_points(const struct draft *draft, uint32_t position)
{
    const struct spec *spec = draft->spec;
    if (!draft->chain->output.slides)
        return geometry_averaged(spec, position);
    uint64_t hop = spec->overlap_add ? spec->overlap_add : draft->blocks.hop;
    return hop / spec_stride(spec);
}

static void add_axis(const struct draft *draft, uint32_t position)
{
    struct chain *chain = draft->chain;
    const struct spec *spec = draft->spec;
    uint64_t kept = chain->kept[draft->roles[position]] = step_points(draft, position);
    if (chain->input.slides)
        add_steps(chain, spec->frame ? geometry_frames(spec)
                                     : divide_up(geometry_averaged(spec, 0), kept));
    add_dim(chain, draft->roles[position],
            chain->input.slides ? chain->input.slide.span : geometry_taken(spec, position),
            spec_searches(spec) ? 1 : kept);
}

/* The chain's dimension that `channel_axis` was merged into, and the axis's stride within it. */
struct channel_axis {
    uint32_t dim;
    uint64_t inner;
};

/* A crossed dimension joins no other. */
static void add_batch_dim(const struct draft *draft, uint32_t dim, struct channel_axis *found)
{
    struct chain *chain = draft->chain;
    const struct spec *spec = draft->spec;
    uint32_t last = chain->rank - 1;
    uint64_t size = spec->shape[dim];
    bool is_after = dim > spec->channel_axis && found->dim == last;
    if (spec->cross && dim == spec->channel_axis) {
        add_dim(chain, CHAIN_BATCH, size, geometry_pairs(spec));
    } else if (dim == 0 && spec_reduces_rows(spec)) {
        add_steps(chain, size);
    } else if (chain->role[last] == CHAIN_BATCH && (last == 0 || last != chain->step_dim) &&
               !(spec->cross && is_after)) {
        chain->output.shape[last] = chain->input.shape[last] *= size;
        found->inner *= is_after ? larger(size, 1) : 1;
    } else if (size != 1 || (spec->paired && dim == spec->channel_axis)) {
        add_dim(chain, CHAIN_BATCH, size, size);
    }
    if (dim == spec->channel_axis)
        found->dim = chain->rank - 1;
}

static struct channel_axis merge_dims(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    struct channel_axis found = { .inner = 1 };
    add_dim(draft->chain, CHAIN_BATCH, 1, 1);
    for (uint32_t dim = 0; dim < spec->rank; dim++) {
        int position = spec_axis_position(spec, dim);
        if (position >= 0)
            add_axis(draft, (uint32_t)position);
        else if (!spec->overlap_add || (int32_t)dim + 1 != spec->axes[0])
            add_batch_dim(draft, dim, &found);
    }
    return found;
}

/* Packed samples and packets can only be cut along their outermost dimensions. */
static void choose_steps(const struct draft *draft, uint32_t channel_dim)
{
    struct chain *chain = draft->chain;
    const uint64_t *shape = chain->input.shape;
    bool is_indivisible = chain->input.packing || chain->input.packets.header;
    bool is_given = chain->step_dim != 0 || is_indivisible;
    uint64_t transforms = 1, results = 1;
    chain->planes = shape[0];
    for (uint32_t dim = 1; dim < chain->rank; dim++) {
        if (chain->role[dim] != CHAIN_BATCH)
            continue;
        if (shape[dim] == 0)
            chain->planes = 0;
        else if (!is_given && !(draft->spec->cross && dim == channel_dim) &&
                 (chain->step_dim == 0 || shape[dim] > shape[chain->step_dim]))
            chain->step_dim = dim;
        transforms *= larger(shape[dim], 1);
        results *= larger(chain->output.shape[dim], 1);
    }
    chain->steps = chain->step_dim ? shape[chain->step_dim] : 1;
    chain->channels = transforms / chain->steps;
    chain->result_channels = results / chain->steps;
    chain->keeps_channels = is_indivisible || draft->spec->cross;
}

static void place_channel_axis(struct draft *draft, struct channel_axis axis)
{
    struct chain *chain = draft->chain;
    bool is_channel = chain_is_channel(chain, axis.dim);
    for (uint32_t dim = axis.dim + 1; dim < chain->rank && is_channel; dim++)
        axis.inner *= chain_is_channel(chain, dim) ? larger(chain->input.shape[dim], 1) : 1;
    draft->inner_channels = axis.inner;
    if (!draft->spec->paired)
        return;
    chain->filter.pairing = is_channel ? PAIRING_CHANNEL : axis.dim ? PAIRING_STEP : PAIRING_PLANE;
    chain->filter.pairing_inner = axis.inner;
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
        return draft->blocks.length;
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
    /* Decimating adds up the bins of a whole spectrum. */
    bool may_be_real = chain->real_length % 2 == 0 && !is_all_complex && spec->decimate <= 1;
    chain->fft.kind = (uint16_t)choose_kind(spec, may_be_real);
    chain->fft.is_double = dtype_is_double(spec->dtype);
    for (int axis = 0; axis < STAGE_AXES; axis++)
        if (draft->fft_lengths[axis] > 1)
            chain->fft.length[chain->fft.rank++] = draft->fft_lengths[axis];
    if (spec_has_filter(spec) && chain->fft.rank)
        chain->inverse_length = chain->fft.length[chain->fft.rank - 1] / larger(spec->decimate, 1);
    chain->shares_forward_fft = !spec->tunings || draft->has_blocks;
    chain->decimation = larger(spec->decimate, 1);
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
    if (side == &chain->output)
        side->fft_size[LAST_AXIS] /= chain->decimation;
    side->fft_bytes = axes_product(side->fft_size) * dtype_bytes(side->fft_dtype);
    side->needs_stage |= side->dtype != side->fft_dtype;
}

static void describe_side(const struct draft *draft, struct chain_side *side)
{
    const struct chain *chain = draft->chain;
    bool is_output = side == &chain->output;
    bool slides = side->slides;
    uint64_t templates = chain_joins_templates(chain) ? 1 : chain->templates;
    side->bands = is_output ? templates * chain->rows.layers : 1;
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
    /* The FFT's array has the steps outermost. */
    side->needs_stage |= side->bands > 1;
    side->granule =
        slides ? (uint32_t)units_in_whole_bytes(side->unit_bytes * CHAR_BIT >> side->packing) : 1;
    if (!slides) {
        struct part all = { .steps = chain->steps };
        side->slide = (struct slide){ 1, 1, 0 };
        side->length = is_output ? chain_rows(chain, all).steps : chain->steps;
    } else if (is_output) {
        side->slide = (struct slide){ chain->kept[LAST_AXIS], chain->kept[LAST_AXIS], 0 };
        side->length = geometry_averaged(draft->spec, 0);
    } else {
        const uint64_t *size = &draft->spec->shape[draft->spec->axes[0]];
        side->length = size[0] * (draft->spec->overlap_add ? size[-1] : 1);
    }
}

static void describe_elements(const struct draft *draft, const struct layout *layout)
{
    const struct spec *spec = draft->spec;
    struct chain_side *input = &draft->chain->input, *output = &draft->chain->output;
    input->dtype = spec->dtype;
    input->element_bytes = dtype_bytes(spec->dtype);
    input->packing = (uint32_t)__builtin_ctzll(units_in_whole_bytes(dtype_bits(spec->dtype)));
    input->packets = spec_packets(spec);
    output->dtype = layout->dtype;
    output->element_bytes = dtype_bytes(layout->dtype);
    if (spec_searches(spec))
        output->element_bytes *= geometry_record(spec) * larger(spec->peaks, 1);
}

void shape_begin(struct draft *draft, const struct layout *layout, bool is_all_complex)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        draft->lengths[axis] = draft->fft_lengths[axis] = chain->kept[axis] = 1;
    for (uint32_t i = 0; i < spec->axis_count; i++)
        draft->roles[i] = axis_role(spec, spec->axes[i]);
    chain->input.slides = geometry_slides(spec, &chain->input.slide);
    chain->output.slides = chain->input.slides && !spec->frame;
    chain->counts_steps = spec->overlap_add;
    draft->has_blocks = chain->output.slides && !spec->overlap_add;
    if (draft->has_blocks)
        draft->blocks = geometry_blocks(spec);
    draft->averaged_role = draft->roles[spec->axis_count - 1];
    chain->templates = geometry_templates(spec);
    if (spec->across_bank) {
        chain->state_kind = STATE_SEARCH;
        chain->has_device_state = true;
    }
    describe_elements(draft, layout);
    struct channel_axis channel_axis = merge_dims(draft);
    choose_steps(draft, channel_axis.dim);
    place_channel_axis(draft, channel_axis);
    choose_fft(draft, is_all_complex);

    chain->rows.group = chain->rows.layers = 1;
    describe_fft_array(draft, &chain->input);
    describe_fft_array(draft, &chain->output);
}

void shape_end(const struct draft *draft)
{
    describe_side(draft, &draft->chain->input);
    describe_side(draft, &draft->chain->output);
}
