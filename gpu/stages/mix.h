/* Mix: a load that also turns its samples' phase, by a tuning or to correct a frame's. */
#ifndef GPU_STAGES_MIX_H
#define GPU_STAGES_MIX_H

#include "gpu/stages/load.h"

/* A frequency, as a fraction of a turn in 128 bits. Times an index and modulo one turn, that is the
 * exact phase, however large the index. */
struct turn_rate {
    uint64_t high, low;
    real sign; /* NaN for a frequency that is not finite */
};

struct mix_line {
    struct load_line load;
    struct turn_rate rate;
    uint64_t origin; /* the index of its point 0 */
    uint32_t turn;   /* of the target */
};

struct mix_read {
    struct load_read load;
};

STAGE_FUNCTION struct turn_rate turn_rate_of(double frequency)
{
    double size = isfinite(frequency) ? fabs(frequency) : 0, high = (size - floor(size)) * 0x1p64;
    struct turn_rate rate = { (uint64_t)high, (uint64_t)((high - floor(high)) * 0x1p64),
                              isfinite(frequency) ? (frequency < 0 ? -1.0F : 1.0F) : NAN };
    return rate;
}

/* The index is signed. */
STAGE_FUNCTION element phasor_at(struct turn_rate rate, uint64_t index)
{
    __extension__ uint64_t carried = (uint64_t)((unsigned __int128)rate.low * index >> 64);
    carried -= (int64_t)index < 0 ? rate.low : 0;
    int64_t phase = (int64_t)(rate.high * index + carried);
    return element_turned_by((real)phase * (real)0x1p-63 * rate.sign);
}

STAGE_FUNCTION struct mix_line mix_locate(const struct stage *stage, uint64_t index)
{
    const struct stage_mix *mix = &stage->mix;
    uint64_t transform = mix->first + index, tuning = transform;
    take_digit(&tuning, mix->per_tuning);
    take_digit(&transform, mix->channels);
    struct mix_line line;
    line.load = load_locate(stage, index);
    line.rate = turn_rate_of(mix->tuning ? mix->sign * mix->tuning[tuning] : 0);
    line.origin = mix->origin + take_digit(&transform, mix->steps) * mix->hop;
    line.turn = 0;
    if (mix->corrects_phase) {
        int64_t size = (int64_t)stage->size[2];
        line.turn = (uint32_t)(((int64_t)line.origin % size + size) % size);
    }
    return line;
}

STAGE_FUNCTION uint32_t mix_passes(const struct stage *stage)
{
    return load_passes(stage);
}

STAGE_FUNCTION struct mix_read mix_fetch(const struct stage *stage, const struct mix_line *line,
                                         uint32_t i, uint32_t tap, uint32_t dtype)
{
    struct mix_read fetched = { load_fetch(stage, &line->load, i, tap, dtype) };
    return fetched;
}

STAGE_FUNCTION element mix_add(const struct stage *stage, const struct mix_line *line, uint32_t i,
                               uint32_t tap, uint32_t dtype, struct mix_read fetched, element sum)
{
    element value = load_add(stage, &line->load, i, tap, dtype, fetched.load, element_of(0, 0));
    uint32_t point = load_point(stage, 2, i) + tap * line->load.points;
    if (stage->mix.tuning)
        value =
            element_product(value, phasor_at(line->rate, line->origin + point * stage->mix.stride));
    return element_of(sum.re + value.re, sum.im + value.im);
}

/* Delaying a frame around its circle by its own start gives each bin the phase that it has there.
 */
STAGE_FUNCTION void mix_put(const struct stage *stage, const struct mix_line *line, uint32_t i,
                            uint32_t dtype, element sum)
{
    load_put(stage, &line->load, turned(i, line->turn, stage->size[2]), dtype, sum);
}

#endif
