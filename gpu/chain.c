#include "gpu/chain.h"

#include <math.h>

/* Gives each transformed axis its place in the FFT's array: the order of memory, except that the
 * axis which a real transform halves comes last. */
static int8_t axis_role(const struct spec *spec, int32_t axis)
{
    bool is_real = spec->transform == TRANSFORM_RFFT || spec->transform == TRANSFORM_IRFFT;
    int32_t halved = is_real ? spec->axes[spec->axis_count - 1] : -1;
    int8_t role = STAGE_AXES - 1;
    for (uint32_t i = 0; i < spec->axis_count && axis != halved; i++)
        if (spec->axes[i] > axis || spec->axes[i] == halved)
            role--;
    return role;
}

static void add_dim(struct chain *chain, int8_t role, uint64_t input, uint64_t output)
{
    chain->role[chain->rank] = role;
    chain->input.shape[chain->rank] = input;
    chain->output.shape[chain->rank++] = output;
}

static void merge_dims(struct chain *chain, const struct spec *spec, const struct layout *layout)
{
    add_dim(chain, CHAIN_BATCH, 1, 1);
    for (uint32_t dim = 0; dim < spec->rank; dim++) {
        uint32_t last = chain->rank - 1;
        if (spec_axis_position(spec, dim) >= 0)
            add_dim(chain, axis_role(spec, (int32_t)dim), spec->shape[dim], layout->shape[dim]);
        else if (chain->role[last] == CHAIN_BATCH)
            chain->output.shape[last] = chain->input.shape[last] *= spec->shape[dim];
        else if (spec->shape[dim] != 1)
            add_dim(chain, CHAIN_BATCH, spec->shape[dim], spec->shape[dim]);
    }
}

static void choose_steps(struct chain *chain)
{
    chain->planes = chain->input.shape[0];
    chain->steps = chain->transforms_per_step = 1;
    for (uint32_t dim = 1; dim < chain->rank; dim++) {
        if (chain->role[dim] != CHAIN_BATCH)
            continue;
        uint64_t extent = chain->input.shape[dim];
        if (extent == 0) {
            chain->planes = 0;
        } else if (extent > chain->steps) {
            chain->transforms_per_step *= chain->steps;
            chain->steps = extent;
            chain->step_dim = dim;
        } else {
            chain->transforms_per_step *= extent;
        }
    }
}

/* cuFFT lets the rows of a real batch of odd length leak into each other, so those run as complex.
 */
static enum fft_kind choose_kind(uint32_t transform, uint64_t last_length)
{
    if (transform == TRANSFORM_RFFT && last_length % 2 == 0)
        return FFT_FROM_REAL;
    if (transform == TRANSFORM_IRFFT && last_length % 2 == 0)
        return FFT_TO_REAL;
    return transform == TRANSFORM_FFT || transform == TRANSFORM_RFFT ? FFT_FORWARD : FFT_INVERSE;
}

static void describe_side(struct chain *chain, struct chain_side *side, const uint64_t *lengths)
{
    bool is_output = side == &chain->output;
    bool is_real = chain->fft.kind == (is_output ? FFT_TO_REAL : FFT_FROM_REAL);
    bool is_half = chain->fft.kind == (is_output ? FFT_FROM_REAL : FFT_TO_REAL);
    side->fft_dtype = dtype_of(!is_real, chain->fft.is_double);
    side->fft_bytes = fft_array_bytes(&chain->fft, is_output);
    for (int axis = 0; axis < STAGE_AXES; axis++)
        side->fft_size[axis] = lengths[axis];
    if (is_half)
        side->fft_size[STAGE_AXES - 1] = lengths[STAGE_AXES - 1] / 2 + 1;

    side->bands = 1;
    side->step_bytes = dtype_bytes(side->dtype);
    side->needs_stage = side->dtype != side->fft_dtype;
    for (uint32_t dim = 1; dim < chain->rank; dim++) {
        if (dim < chain->step_dim)
            side->bands *= side->shape[dim];
        else if (dim > chain->step_dim)
            side->step_bytes *= side->shape[dim];
        int role = (int)chain->role[dim];
        if (role == CHAIN_BATCH || role != STAGE_AXES - (int)(chain->rank - dim))
            side->is_reordered = side->needs_stage = true;
        else if (side->shape[dim] != side->fft_size[role])
            side->needs_stage = true;
    }
}

static double norm_scale(const struct spec *spec, double points)
{
    bool is_inverse = spec->transform == TRANSFORM_IFFT || spec->transform == TRANSFORM_IRFFT;
    if (spec->norm == NORM_ORTHO)
        return 1 / sqrt(points);
    return is_inverse == (spec->norm == NORM_BACKWARD) ? 1 / points : 1;
}

void chain_compile(struct chain *chain, const struct spec *spec, const struct layout *layout)
{
    *chain = (struct chain){ .input.dtype = spec->dtype, .output.dtype = layout->dtype };
    merge_dims(chain, spec, layout);
    choose_steps(chain);

    uint64_t lengths[STAGE_AXES] = { 1, 1, 1 };
    for (uint32_t i = 0; i < spec->axis_count; i++)
        lengths[axis_role(spec, spec->axes[i])] = spec->lengths[i];
    chain->fft.kind = (uint16_t)choose_kind(spec->transform, lengths[STAGE_AXES - 1]);
    chain->fft.is_double = dtype_is_double(layout->dtype);
    for (int axis = 0; axis < STAGE_AXES; axis++)
        if (lengths[axis] > 1)
            chain->fft.length[chain->fft.rank++] = lengths[axis];
    chain->scale = norm_scale(spec, (double)fft_points(&chain->fft));

    describe_side(chain, &chain->input, lengths);
    describe_side(chain, &chain->output, lengths);
    if (spec->transform == TRANSFORM_IRFFT) {
        chain->real_length = lengths[STAGE_AXES - 1];
        chain->input.needs_stage = true;
    }
    if (chain->scale != 1 || chain->fft.rank == 0)
        chain->output.needs_stage = true;
}

uint64_t chain_transforms(const struct chain *chain, struct part part)
{
    return part.planes * part.steps * chain->transforms_per_step;
}

struct extent chain_extent(const struct chain *chain, const struct chain_side *side,
                           struct part part)
{
    uint64_t pitch = chain->steps * side->step_bytes, plane_bytes = side->bands * pitch;
    if (part.steps == chain->steps)
        return (struct extent){ part.plane * plane_bytes, part.planes * plane_bytes, 1, 0 };
    return (struct extent){ part.plane * plane_bytes + part.step * side->step_bytes,
                            part.steps * side->step_bytes, side->bands, pitch };
}

static struct stage_view view_of(const struct chain *chain, const struct chain_side *side,
                                 struct part part)
{
    struct stage_view view = { .extent = { 1, 1, 1 } };
    for (uint32_t dim = 0; dim < chain->rank; dim++)
        view.batch_rank += chain->role[dim] == CHAIN_BATCH;
    uint64_t stride = 1;
    for (uint32_t dim = chain->rank, batch = view.batch_rank; dim-- > 0;) {
        uint64_t extent = dim == 0                 ? part.planes
                          : dim == chain->step_dim ? part.steps
                                                   : side->shape[dim];
        if (chain->role[dim] == CHAIN_BATCH) {
            view.batch_extent[--batch] = extent;
            view.batch_stride[batch] = stride;
        } else {
            view.extent[chain->role[dim]] = extent;
            view.stride[chain->role[dim]] = stride;
        }
        stride *= extent;
    }
    return view;
}

struct stage chain_stage(const struct chain *chain, enum stage_kind kind, struct part part)
{
    bool is_load = kind == STAGE_LOAD;
    const struct chain_side *side = is_load ? &chain->input : &chain->output;
    struct stage stage = {
        .kind = kind,
        .is_double = chain->fft.is_double,
        .source_dtype = is_load ? side->dtype : side->fft_dtype,
        .target_dtype = is_load ? side->fft_dtype : side->dtype,
        .size = { side->fft_size[0], side->fft_size[1], side->fft_size[2] },
        .view = view_of(chain, side, part),
        .real_length = chain->real_length,
        .scale = chain->scale,
    };
    const uint64_t *written = is_load ? stage.size : stage.view.extent;
    stage.lines = chain_transforms(chain, part) * written[0] * written[1];
    stage.line_length = written[2];
    return stage;
}
