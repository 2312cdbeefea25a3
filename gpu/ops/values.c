#include "gpu/ops/values.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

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

static uint32_t taken_dtype(const struct chain *chain, uint32_t value)
{
    return dtype_of(value == VALUE_COMPLEX, chain->fft.is_double);
}

struct op_values values_of_fft(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    const struct chain *chain = draft->chain;
    double late_gain = spec->gain != 0 && !spec->whiten ? spec->gain / chain->load.gain : 1;
    struct op_values values = { .dtype = chain->output.fft_dtype,
                                .value = value_of(spec),
                                .amplitude = amplitude_of(draft) * late_gain };
    memcpy(values.size, chain->output.fft_size, sizeof values.size);
    return values;
}

void values_leave_taken(struct draft *draft)
{
    struct op_values *values = &draft->values;
    values->dtype = taken_dtype(draft->chain, values->value);
    if (values->value == VALUE_MAGNITUDE)
        values->value = VALUE_REAL;
}

double values_late_scale(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    double scale = spec->scale != 0 ? fabs(spec->scale) : 1;
    bool is_yet_to_square = spec->form == FORM_POWER || (spec->cross && !draft->are_crossed);
    if (spec->form == FORM_DB)
        return 1;
    return draft->values.amplitude * (is_yet_to_square ? sqrt(scale) : scale);
}

double values_boost(struct draft *draft, int factors)
{
    int exponent = ilogb(fmin(fmax(values_late_scale(draft), DBL_MIN), DBL_MAX)) / factors;
    draft->values.amplitude = ldexp(draft->values.amplitude, -exponent * factors);
    return ldexp(1, exponent);
}

uint64_t values_bytes(const struct op_values *values)
{
    return axes_product(values->size) * dtype_bytes(values->dtype);
}

uint64_t values_work(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    const struct chain *chain = draft->chain;
    uint64_t bytes = values_bytes(&draft->values);
    if (!draft->are_crossed)
        return bytes;
    uint64_t steps = !spec->reduce ? 1
                     : spec->group ? smaller(spec->group, SLICE_STEPS)
                                   : SLICE_STEPS;
    return divide_up(saturated_product(bytes, divide_up(chain->result_channels, chain->channels)),
                     steps);
}

struct stage values_stage(const struct chain *chain, const struct chain_op *op,
                          enum stage_kind kind)
{
    struct stage stage = stage_on(chain, &chain->output, kind);
    memcpy(stage.size, op->values.size, sizeof stage.size);
    stage.source_dtype = op->values.dtype;
    stage.target_dtype = taken_dtype(chain, op->values.value);
    stage.value = op->values.value;
    stage.amplitude = op->values.amplitude;
    return stage;
}
