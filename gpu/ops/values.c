#include "gpu/ops/values.h"

#include <math.h>

#include "gpu/ops/views.h"

static double amplitude_of(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    double points = (double)fft_points(&draft->chain->fft), taken = 1;
    /* A DCT or DST is normalised as the FFT of its symmetric extension, which only type 1 runs. */
    if (spec->type > 1)
        points *= 1 << spec->axis_count;
    if (spec->norm == NORM_ORTHO)
        return 1 / sqrt(points);
    if (!norm_has(spec->norm, DIVIDES_BY_WINDOW)) {
        bool is_forward = transform_has(spec->transform, IS_FORWARD);
        return is_forward == (spec->norm == NORM_FORWARD) ? 1 / points : 1;
    }
    /* A window's own weights carry these two norms. */
    for (uint32_t i = 0; i < spec->axis_count && !draft->chain->load.is_separable; i++)
        taken *= (double)geometry_taken(spec, i);
    return 1 / (spec->norm == NORM_DENSITY ? sqrt(taken) : taken);
}

static enum stage_value value_of(const struct spec *spec)
{
    if (spec->form == FORM_PLAIN)
        return spec_gives_real(spec) ? VALUE_REAL : VALUE_COMPLEX;
    return form_has(spec->form, IS_SQUARED) ? VALUE_POWER : VALUE_MAGNITUDE;
}

static uint32_t result_dtype(const struct chain *chain, const struct chain_op *op)
{
    return dtype_of(op->values.value == VALUE_COMPLEX, chain->fft.is_double);
}

struct op_values values_of_fft(const struct draft *draft)
{
    return (struct op_values){ .dtype = draft->chain->output.fft_dtype,
                               .value = value_of(draft->spec),
                               .amplitude = amplitude_of(draft) };
}

void values_take(struct draft *draft, struct chain_op *op)
{
    op->values = draft->values;
    draft->values.dtype = result_dtype(draft->chain, op);
    draft->values.value = op->values.value == VALUE_COMPLEX ? VALUE_COMPLEX : VALUE_REAL;
    draft->values.amplitude = 1;
}

struct stage values_stage(const struct chain *chain, const struct chain_op *op,
                          enum stage_kind kind)
{
    struct stage stage = stage_on(chain, &chain->output, kind);
    stage.source_dtype = op->values.dtype;
    stage.target_dtype = result_dtype(chain, op);
    stage.value = op->values.value;
    stage.amplitude = op->values.amplitude;
    return stage;
}
