#include "gpu/ops/samples.h"

#include <math.h>

#include "gpu/ops/fft.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

/* The load's gain must fit single precision. Any excess is applied after the FFT, with the norm. */
#define MOST_GAIN 0x1p120

static void lower_conversion(struct stage_load *load, const struct spec *spec)
{
    load->offset = spec->offset;
    load->gain = spec->gain != 0 ? spec->gain : 1;
    if (!dtype_is_double(spec->dtype))
        load->gain = copysign(fmin(fmax(fabs(load->gain), 1 / MOST_GAIN), MOST_GAIN), load->gain);
    load->is_msb_first = spec->msb_first;
    load->has_levels = spec->level_count > 0;
    for (uint32_t i = 0; i < spec->level_count; i++)
        load->levels[i] = (float)spec->levels[i];
}

void samples_lower(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    struct stage_load *load = &chain->load;
    lower_conversion(load, spec);
    load->taps = larger(spec->taps, 1);
    load->is_separable = spec->window != WINDOW_OWN && (spec->window || load->taps > 1);
    if (load->is_separable)
        chain->window =
            (struct window_key){ spec->window,
                                 norm_has(spec->norm, DIVIDES_BY_WINDOW) ? spec->norm : 0,
                                 spec->window_parameter,
                                 load->taps,
                                 { 1, 1, 1 } };
    uint64_t stride = 1;
    for (uint32_t i = spec->axis_count; i-- > 0;) {
        int role = draft->roles[i];
        uint64_t taken = geometry_taken(spec, i), half = draft->lengths[role] / 2;
        load->window_stride[role] = load->is_separable ? 1 : stride;
        stride *= taken;
        if (load->is_separable)
            chain->window.extent[role] = geometry_window_size(spec, i);
        /* The middle sample goes to point 0, and any padding or cropping is to both ends. */
        if (spec->ifftshift && !spec_halves(spec, TAKES_HALF, i)) {
            load->turn[role] = half;
            load->skip[role] = taken / load->taps / 2 - half;
        }
    }
}

void samples_declare_window(const struct draft *draft, struct chain_op *op)
{
    if (draft->spec->window != WINDOW_OWN)
        return;
    op->table_role = RESIDENT_WINDOW;
    op->entry_bytes = complex_bytes(draft->chain) / 2;
    for (uint32_t i = 0; i < draft->spec->axis_count; i++)
        op->entry_bytes *= geometry_window_size(draft->spec, i);
}

void samples_weigh_in(struct draft *draft, struct chain_op *op)
{
    op->second_source = draft->means;
    draft->means = ARRAY_NONE;
    op->samples.weighs = !draft->spec->overlap_add;
    if (op->samples.weighs)
        samples_declare_window(draft, op);
}

uint64_t samples_work(const struct chain *chain)
{
    uint64_t lines = 1;
    for (uint32_t dim = 1; dim < chain->rank; dim++)
        if (chain->role[dim] != CHAIN_BATCH && chain->role[dim] != LAST_AXIS)
            lines *= chain->input.shape[dim];
    return larger(chain_taken(chain) * dtype_bytes(chain->input.fft_dtype), lines * LINE_BYTES);
}

struct stage samples_stage(const struct chain *chain, struct part part, enum stage_kind kind)
{
    struct stage stage = stage_on(chain, &chain->input, kind);
    stage.source_dtype = chain->input.dtype;
    stage.load = chain->load;
    stage.load.transforms = part_transforms(part);
    view_add_batch(&stage.view, part.planes, view_plane(&stage.view, chain, &chain->input, part));
    stage.view.extent[LAST_AXIS] /= chain->load.taps;
    stage_set_lines(&stage, part_transforms(part), stage.size);
    return stage;
}

void samples_run(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    if (op->samples.per_tuning)
        launch_bind_tuning(launch, &stage.mix);
    if (op->samples.weighs) {
        stage.load.means = launch_array(launch, op->second_source);
        stage.load.window =
            op->entry_bytes ? launch->tables[RESIDENT_WINDOW] : launch->named_window;
    }
    launch_stage(launch, &stage, launch_array(launch, op->source),
                 launch_array(launch, op->target));
}
