/* The machine that runs an expression's terms on one vector. A backend defines VECTOR_WIDTH first.
 * `has_complex` is a constant wherever this is inlined, so real expressions get code of their own.
 */
#ifndef GPU_STAGES_EVALUATE_H
#define GPU_STAGES_EVALUATE_H

#include "gpu/stages/evaluation.h"
#include "gpu/stages/sample.h"
#include "gpu/stages/term_values.h"

/* A GPU keeps a vector in registers, so it computes all of it, and only its reads and writes stop
 * at the count. */
#ifdef __CUDACC__
#define FOR_VECTOR _Pragma("unroll") for (uint32_t k = 0; k < VECTOR_WIDTH; k++)
#else
#define FOR_VECTOR for (uint32_t k = 0; k < vector.count; k++)
#endif

/* The indices of its first element. The others follow at distances of the pass's `lanes`. */
struct vector {
    uint64_t kept, reduced;
    uint32_t count;
};

/* A lane's vector in a tile of this range. The other index is left to the caller. */
STAGE_FUNCTION uint32_t tile_vector(const struct evaluation *pass, struct index_range range,
                                    uint64_t tile, uint32_t lane, uint64_t *index)
{
    uint64_t line = tile < pass->tiles_per_line ? 0 : strided_quotient(tile, pass->tiles_per_line);
    uint64_t begin = (pass->first_line + line) * pass->line_length, end = begin + pass->line_length;
    uint32_t lanes = pass->lanes;
    begin = begin > range.first ? begin : range.first;
    end = end < range.first + range.count ? end : range.first + range.count;
    *index = begin + (tile - line * pass->tiles_per_line) * lanes * VECTOR_WIDTH + lane;
    if (*index + (uint64_t)lanes * (VECTOR_WIDTH - 1) < end)
        return VECTOR_WIDTH;
    return *index < end ? ((uint32_t)(end - *index) + lanes - 1) / lanes : 0;
}

STAGE_FUNCTION int64_t kept_offset(const struct evaluation *pass,
                                   const struct evaluated_array *array, uint64_t index)
{
    return strided_offset(pass->shape, array->strides, pass->kept_rank, index);
}

TERM_RARE_FUNCTION element read_narrow(const char *memory, int64_t index, uint32_t dtype)
{
    bool is_complex = sample_is_complex(dtype), is_byte = sample_part_bits(dtype) == 8;
    real parts[2] = { 0, 0 };
    for (int part = 0; part <= is_complex; part++) {
        int64_t at = index * (1 + is_complex) + part;
        parts[part] = sample_part(
            is_byte ? ((const uint8_t *)memory)[at] : ((const uint16_t *)memory)[at], dtype);
    }
    return element_of(parts[0], parts[1]);
}

typedef PAIR_OF(float) single_pair;
typedef PAIR_OF(double) double_pair;

#define READ_VECTOR(type, ...)                                                                     \
    FOR_VECTOR                                                                                     \
    {                                                                                              \
        const type *read =                                                                         \
            (const type *)array->memory + offset + (k < vector.count ? k * step : 0);              \
        const type value = *read;                                                                  \
        values[k] = element_of(__VA_ARGS__);                                                       \
    }

STAGE_FUNCTION void read_vector(const struct evaluation *pass, const struct evaluated_array *array,
                                struct vector vector, bool has_complex, bool reduces,
                                element *values)
{
    uint32_t kept_rank = pass->kept_rank, dtype = array->dtype;
    int64_t offset = kept_offset(pass, array, vector.kept);
    if (reduces)
        offset += strided_offset(pass->shape + kept_rank, array->strides + kept_rank,
                                 pass->rank - kept_rank, vector.reduced);
    int64_t step = pass->lanes *
                   array->strides[(reduces && pass->is_along_reduced ? pass->rank : kept_rank) - 1];
    if (dtype == DTYPE_F32)
        READ_VECTOR(float, value, 0)
    else if (has_complex && dtype == DTYPE_CF32)
        READ_VECTOR(single_pair, value.re, value.im)
    else if (STAGE_DOUBLE && dtype == DTYPE_F64)
        READ_VECTOR(double, (real)value, 0)
    else if (STAGE_DOUBLE && has_complex && dtype == DTYPE_CF64)
        READ_VECTOR(double_pair, (real)value.re, (real)value.im)
    else if (dtype == DTYPE_U8)
        READ_VECTOR(uint8_t, value, 0)
    else
        FOR_VECTOR values[k] =
            read_narrow(array->memory, offset + (k < vector.count ? k * step : 0), dtype);
}

/* The values under the top one. Over 1 KiB a thread, CUDA would stall to grow all stacks. */
struct machine_stack {
    real re[EXPRESSION_MOST_DEPTH - 1][VECTOR_WIDTH], im[EXPRESSION_MOST_DEPTH - 1][VECTOR_WIDTH];
};

#define STACKED(depth) element_of(stack.re[depth][k], has_complex ? stack.im[depth][k] : 0)

#define APPLY_TERM(id, ...)                                                                        \
    case TERM_##id:                                                                                \
        if (has_complex && term.takes_complex)                                                     \
            FOR_VECTOR top[k] = term_value(TERM_##id, true, top[k], last[k]);                      \
        else                                                                                       \
            FOR_VECTOR top[k] = term_value(TERM_##id, false, top[k], last[k]);                     \
        break;

/* NOLINTNEXTLINE(readability-function-*): each case is one loop */
STAGE_FUNCTION void apply_term(struct term term, struct vector vector, bool has_complex,
                               element *top, const element *last)
{
    switch (term.code) {
        FOR_EACH_TERM(APPLY_TERM) /* NOLINT(bugprone-branch-clone) */
    default:
        break;
    }
}

STAGE_FUNCTION element in_single_precision(element value)
{
    rounded re = (float)value.re, im = (float)value.im;
    return element_of(re, im);
}

/* The vector must have an element. */
STAGE_FUNCTION void evaluate_vector(const struct evaluation *pass, struct vector vector,
                                    bool has_complex, bool reduces, element *top)
{
    const struct expression *expression = &pass->expression;
    struct machine_stack stack;
    FOR_VECTOR top[k] = element_of(0, 0);
    for (uint32_t i = 0; i < expression->term_count; i++) {
        const struct term term = expression->terms[i];
        uint32_t under = term.depth - 2U; /* where the value under the top one lies */
        element last[VECTOR_WIDTH];
        if (term.source == SOURCE_ARRAY) {
            read_vector(pass, &pass->arrays[term.index], vector, has_complex, reduces, last);
        } else if (term.source == SOURCE_SCALAR) {
            const struct scalar *scalar = &expression->scalars[term.index];
            FOR_VECTOR last[k] = element_of((real)scalar->re, (real)scalar->im);
        } else {
            FOR_VECTOR last[k] = top[k];
        }
        if (term.source == SOURCE_POPPED) {
            FOR_VECTOR top[k] = STACKED(under);
            under--;
        }
        if (term.code == TERM_LOAD) {
            if (term.depth > 0)
                FOR_VECTOR stack.re[under + 1][k] = top[k].re;
            if (term.depth > 0 && has_complex)
                FOR_VECTOR stack.im[under + 1][k] = top[k].im;
            FOR_VECTOR top[k] = last[k];
        } else if (term.code == TERM_WHERE) {
            FOR_VECTOR top[k] = STACKED(under).re != 0 || STACKED(under).im != 0 ? top[k] : last[k];
        } else {
            apply_term(term, vector, has_complex, top, last);
        }
        if (STAGE_DOUBLE && term.is_single)
            FOR_VECTOR top[k] = in_single_precision(top[k]);
    }
    if (!has_complex)
        FOR_VECTOR top[k].im = 0;
}

#define WRITE_AS(type, ...)                                                                        \
    {                                                                                              \
        const type converted = __VA_ARGS__;                                                        \
        ((type *)output->memory)[offset] = converted;                                              \
    }

#define DEFINE_WRITE(name, type)                                                                   \
    STAGE_FUNCTION void name(const struct evaluated_array *output, int64_t offset, type re,        \
                             type im)                                                              \
    {                                                                                              \
        if (output->dtype == DTYPE_F32)                                                            \
            WRITE_AS(float, (float)re)                                                             \
        else if (output->dtype == DTYPE_CF32)                                                      \
            WRITE_AS(single_pair, { (float)re, (float)im })                                        \
        else if (output->dtype == DTYPE_F64)                                                       \
            WRITE_AS(double, re)                                                                   \
        else if (output->dtype == DTYPE_CF64)                                                      \
            WRITE_AS(double_pair, { re, im })                                                      \
        else                                                                                       \
            WRITE_AS(uint8_t, (uint8_t)re)                                                         \
    }
DEFINE_WRITE(write_value, real)
DEFINE_WRITE(write_sum, double)

/* One lane's share of a tile, for an expression that is not reduced. */
STAGE_FUNCTION void evaluate_tile(const struct evaluation *pass, uint64_t tile, uint32_t lane,
                                  bool has_complex)
{
    struct vector vector = { 0, 0, 0 };
    vector.count = tile_vector(pass, pass->kept, tile, lane, &vector.kept);
    if (vector.count == 0)
        return;
    element values[VECTOR_WIDTH];
    evaluate_vector(pass, vector, has_complex, false, values);
    int64_t offset = kept_offset(pass, &pass->output, vector.kept);
    int64_t step = pass->lanes * pass->output.strides[pass->kept_rank - 1];
    FOR_VECTOR if (k < vector.count)
        write_value(&pass->output, offset + k * step, values[k].re, values[k].im);
}

#endif
