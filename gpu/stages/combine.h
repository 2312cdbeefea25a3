/* Combine: a multiply whose every result may be a sum of products.
 *
 *     target[template][transform][m] = sum over p and d of
 *                                      source[transform, p steps ago][d M + m] table[entry][p][d M
 * + m]
 *
 * The sum over a filter's partitions p is the convolution of the blocks. The sum over d aliases a
 * spectrum of D M bins onto M, which is what keeping every Dth sample does. So a down-converter
 * needs one long FFT for all its channels, and only short inverse ones. `line_length` is M.
 *
 * For each m that is a product of matrices. An item is a strip of a tile of templates and
 * transforms, whose sums stay in registers, so that each value read serves `tile` products. A tile
 * of over 1 needs transforms that share their entry, and templates that share their spectrum. */
#ifndef GPU_STAGES_COMBINE_H
#define GPU_STAGES_COMBINE_H

#include "gpu/stages/history.h"
#include "gpu/stages/multiply.h"

#define COMBINE_READS 8

STAGE_FUNCTION const element *combine_entry(const struct stage *stage, uint64_t template_index,
                                            uint64_t transform)
{
    const struct stage_combine *combine = &stage->combine;
    uint64_t of_job = combine->first_template + template_index;
    take_digit(&transform, combine->pairing.transforms);
    uint64_t paired = combine->pairing.first + take_digit(&transform, combine->pairing.count);
    take_digit(&paired, combine->pairing.inner);
    uint64_t entry = take_digit(&of_job, combine->templates_in_table) * combine->pairing.filters +
                     take_digit(&paired, combine->pairing.filters);
    return (const element *)stage->multiply.templates +
           entry * (stage->history.slots + 1) * combine->aliases * stage->line_length;
}

/* All reads come before their first use, so that they are under way together. */
STAGE_FUNCTION element combine_dot(const struct stage *stage, element sum, const element *signal,
                                   int64_t signal_pitch, const element *filter,
                                   int64_t filter_pitch, uint32_t count)
{
    for (uint32_t first = 0; first < count; first += COMBINE_READS) {
        struct multiply_read reads[COMBINE_READS];
        STAGE_UNROLL
        for (uint32_t k = 0; k < COMBINE_READS; k++) {
            int64_t term = first + k < count ? first + k : first;
            reads[k].signal = signal[term * signal_pitch];
            reads[k].filter = filter[term * filter_pitch];
        }
        STAGE_UNROLL
        for (uint32_t k = 0; k < COMBINE_READS; k++) {
            element product = multiply_product(&stage->multiply, reads[k]);
            if (first + k < count)
                sum = element_of(sum.re + product.re, sum.im + product.im);
        }
    }
    return sum;
}

/* A correlation meets its filter's partitions from the last to the first. */
STAGE_FUNCTION element combine_one(const struct stage *stage, struct history_place place,
                                   const element *entry, uint64_t m)
{
    uint32_t aliases = stage->combine.aliases;
    int64_t length = (int64_t)stage->line_length, bins = length * aliases;
    int64_t to_next = stage->multiply.conjugates ? -bins : bins;
    entry += m + (stage->multiply.conjugates ? stage->history.slots * (uint64_t)bins : 0);
    element sum = element_of(0, 0);
    for (uint32_t number = 0; number < HISTORY_RUNS; number++) {
        struct history_run run = history_run(stage, place, number);
        const element *signal = (const element *)run.newest + m;
        int64_t to_earlier = -(int64_t)(run.pitch / 2);
        if (aliases == 1 && run.count)
            sum = combine_dot(stage, sum, signal, to_earlier, entry + run.back * to_next, to_next,
                              run.count);
        for (uint32_t k = 0; aliases > 1 && k < run.count; k++)
            sum = combine_dot(stage, sum, signal + k * to_earlier, length,
                              entry + (run.back + k) * to_next, length, aliases);
    }
    return sum;
}

#define FOR_TILE(k) STAGE_UNROLL for (uint32_t k = 0; (k) < COMBINE_TILE; (k)++)

/* Past the last template or transform it repeats that one, and writes nothing. */
STAGE_FUNCTION void combine_tile(const struct stage *stage, uint64_t first_template,
                                 uint64_t first_transform, uint64_t m)
{
    const uint64_t templates = stage->combine.templates, transforms = stage->multiply.transforms;
    const uint64_t length = stage->line_length, bins = length * stage->combine.aliases;
    const real sign = stage->multiply.conjugates ? -1 : 1;
    const element *signals[COMBINE_TILE], *filters[COMBINE_TILE];
    element sums[COMBINE_TILE][COMBINE_TILE];
    FOR_TILE(k)
    {
        signals[k] =
            (const element *)stage->source + least_of(first_transform + k, transforms - 1) * bins;
        filters[k] = combine_entry(stage, least_of(first_template + k, templates - 1), 0);
        FOR_TILE(j) sums[k][j] = element_of(0, 0);
    }
    STAGE_UNROLL_BY(2)
    for (uint64_t bin = m; bin < bins; bin += length) {
        element signal[COMBINE_TILE], filter[COMBINE_TILE];
        FOR_TILE(k) signal[k] = signals[k][bin];
        FOR_TILE(k) filter[k] = element_of(filters[k][bin].re, sign * filters[k][bin].im);
        FOR_TILE(k) FOR_TILE(j) sums[k][j] = element_add_product(sums[k][j], filter[k], signal[j]);
    }
    element *target =
        (element *)stage->target + (first_template * transforms + first_transform) * length + m;
    FOR_TILE(k)
    FOR_TILE(j)
    if (first_template + k < templates && first_transform + j < transforms)
        target[(k * transforms + j) * length] = sums[k][j];
}

/* Templates run fastest, so that the warps of a block find each other's spectra in the cache. */
STAGE_FUNCTION void combine_warp(const struct stage *stage, uint64_t item, struct warp warp,
                                 uint32_t dtype, uint32_t tile)
{
    const uint64_t transforms = stage->multiply.transforms, length = stage->line_length;
    uint64_t index = take_digit(&item, (stage->combine.templates + tile - 1) / tile) * tile;
    uint64_t transform = take_digit(&item, (transforms + tile - 1) / tile) * tile;
    uint64_t row = index * transforms + transform;
    if (tile > 1) {
        FOR_OWN_POINTS(m, warp, item, length) combine_tile(stage, index, transform, m);
        return;
    }
    const element *entry = combine_entry(stage, index, transform);
    struct history_place place =
        history_locate(&stage->history, stage->combine.shares_spectra ? transform : row);
    FOR_OWN_POINTS(m, warp, item, length)
    {
        ((element *)stage->target)[row * length + m] = combine_one(stage, place, entry, m);
    }
}

#endif
