/* Twiddle: the passes before and after an FFT that make it a DCT or DST of n points.
 *
 * Type 1 is the FFT of the signal's symmetric extension: x[0..n-1], x[n-2..1] for the DCT, and
 * 0, x[0..n-1], 0, -x[n-1..0] for the DST, whose result is i times bins 1 to n.
 *
 * The other types need an FFT of only n points, by Makhoul's order: v has the even samples going
 * up, then the odd ones going down. The DCT-II is y[k] = 2 sum x[j] cos(pi k (2j + 1) / 2n). For an
 * even j = 2m, 2j + 1 is 4m + 1. An odd j lies at m = n - (j + 1) / 2, so 2j + 1 is 4n - (4m + 1),
 * which gives the same cosine. With V = FFT(v) and w = exp(-i pi k / 2n),
 *
 *     y[k] = 2 sum v[m] cos(pi k (4m + 1) / 2n) = 2 Re(w V[k]) = w V[k] + conj(w) V[n - k].
 *
 * The DCT-III is 2n times its inverse. Since y[n - k] = -2 Im(w V[k]), it takes the inverse FFT of
 * conj(w) (x[k] - i x[n - k]), where x[n] is 0, and undoes the order.
 *
 * The DCT-IV has k + 1/2 in place of k. That negates the odd samples' cosines, and moves the FFT by
 * half a bin. So v has the odd samples negated, U = FFT(v[m] exp(-i pi m / n)), and with
 * t = exp(-i pi (2k + 1) / 4n),
 *
 *     y[k] = 2 Re(t U[k]) = t U[k] + conj(t) U[n - 1 - k].
 *
 * A DST of type 2 or 4 is that DCT of the signal with its odd samples negated, read backwards. The
 * DST-III takes those two steps in the opposite order.
 *
 * So along an axis each pass makes a point from one other, or from a pair. Written without Re(),
 * the passes are linear over the complex numbers, and so commute with the FFTs along other axes.
 * Several axes thus share one FFT, and a point sums over each choice from its axes' pairs. After
 * the FFT those choices come in conjugates, so on the last axis Re() can stand for the pair. */
#ifndef GPU_STAGES_TWIDDLE_H
#define GPU_STAGES_TWIDDLE_H

#include "gpu/stages/element.h"

/* Along one axis: the source's `point`, times weight * exp(i pi half_turns). The factor of a pair's
 * `partner` is -i times that before the FFT, and its conjugate after. */
struct twiddle_term {
    uint32_t point, partner;
    bool has_partner;
    real weight, half_turns;
};

/* What one of the two outer axes gives to a line. */
struct twiddle_pair {
    uint32_t point, partner;
    element factor, partner_factor;
};

struct twiddle_line {
    struct twiddle_pair outer, middle;
    uint64_t transform, target;
};

struct twiddle_read {
    element value;
};

/* The weight with which `orthogonalize` makes up for the end points' having no mirror image. */
STAGE_FUNCTION real twiddle_edge(const struct stage *stage, bool is_edge)
{
    if (!is_edge || !stage->twiddle.orthogonalizes)
        return 1;
    return stage->twiddle.is_after_fft ? (real)M_SQRT1_2 : (real)M_SQRT2;
}

STAGE_FUNCTION struct twiddle_term twiddle_before(const struct stage *stage, uint32_t n, uint32_t i)
{
    uint32_t type = stage->twiddle.type;
    bool is_sine = stage->twiddle.is_sine;
    struct twiddle_term term = { 0, 0, false, 1, 0 };
    if (type == 1 && is_sine) {
        bool is_zero = i == 0 || i == n + 1;
        term.point = is_zero ? 0 : i <= n ? i - 1 : 2 * n + 1 - i;
        term.weight = (real)(is_zero ? 0 : i <= n ? 1 : -1);
    } else if (type == 1) {
        term.point = i < n ? i : 2 * (n - 1) - i;
        term.weight = twiddle_edge(stage, i == 0 || i == n - 1);
    } else if (type == 3) {
        term.has_partner = i > 0;
        term.point = is_sine ? n - 1 - i : i;
        term.partner = i == 0 ? 0 : is_sine ? i - 1 : n - i;
        term.weight = twiddle_edge(stage, i == 0);
        term.half_turns = (real)i / (2 * (real)n);
    } else {
        bool is_odd = i >= n - n / 2;
        term.point = is_odd ? 2 * (n - i) - 1 : 2 * i;
        term.weight = is_odd && is_sine != (type == 4) ? -1 : 1;
        term.half_turns = type == 4 ? -(real)i / (real)n : 0;
    }
    return term;
}

STAGE_FUNCTION struct twiddle_term twiddle_after(const struct stage *stage, uint32_t n, uint32_t i)
{
    uint32_t type = stage->twiddle.type;
    bool is_sine = stage->twiddle.is_sine;
    struct twiddle_term term = { 0, 0, false, 1, 0 };
    if (type == 1) {
        term.point = is_sine ? i + 1 : i;
        term.weight = twiddle_edge(stage, !is_sine && (i == 0 || i == n - 1));
        term.half_turns = is_sine ? (real)0.5 : 0;
    } else if (type == 3) {
        term.point = i % 2 ? n - 1 - i / 2 : i / 2;
        term.weight = i % 2 && is_sine ? -1 : 1;
    } else {
        uint32_t k = is_sine ? n - 1 - i : i;
        term.has_partner = true;
        term.point = k;
        term.partner = type == 4 ? n - 1 - k : k == 0 ? 0 : n - k;
        term.weight = twiddle_edge(stage, type == 2 && k == 0);
        term.half_turns = -((real)k + (type == 4 ? (real)0.5 : 0)) / (2 * (real)n);
    }
    return term;
}

STAGE_FUNCTION struct twiddle_term twiddle_term_of(const struct stage *stage, int axis, uint32_t i)
{
    uint32_t n = (uint32_t)stage->size[axis];
    return stage->twiddle.is_after_fft ? twiddle_after(stage, n, i) : twiddle_before(stage, n, i);
}

/* Each comes from its own angle, of at most half a turn, so its error does not grow with n. */
STAGE_FUNCTION element twiddle_factor(struct twiddle_term term)
{
    if (term.half_turns == 0)
        return element_of(term.weight, 0);
    return element_times(element_turned_by(term.half_turns), term.weight);
}

STAGE_FUNCTION struct twiddle_pair twiddle_pair_of(const struct stage *stage, int axis, uint32_t i)
{
    struct twiddle_pair pair = { 0, 0, { 1, 0 }, { 0, 0 } };
    if (axis < stage->twiddle.first_axis)
        return pair;
    struct twiddle_term term = twiddle_term_of(stage, axis, i);
    pair.point = term.point;
    pair.partner = term.partner;
    pair.factor = twiddle_factor(term);
    if (term.has_partner)
        pair.partner_factor = stage->twiddle.is_after_fft
                                  ? element_of(pair.factor.re, -pair.factor.im)
                                  : element_of(pair.factor.im, -pair.factor.re);
    return pair;
}

STAGE_FUNCTION uint64_t twiddle_size(const struct stage *stage, int axis, bool of_target)
{
    return of_target == stage->twiddle.is_after_fft ? stage->size[axis]
                                                    : stage->twiddle.fft_size[axis];
}

STAGE_FUNCTION struct twiddle_line twiddle_locate(const struct stage *stage, uint64_t index)
{
    struct twiddle_line line;
    line.target = index * stage->line_length;
    line.middle =
        twiddle_pair_of(stage, 1, (uint32_t)take_digit(&index, twiddle_size(stage, 1, true)));
    line.outer =
        twiddle_pair_of(stage, 0, (uint32_t)take_digit(&index, twiddle_size(stage, 0, true)));
    line.transform = index;
    return line;
}

/* Bit 0 of a pass chooses the middle axis's partner, and bit 1 the outer axis's. */
STAGE_FUNCTION uint32_t twiddle_passes(const struct stage *stage)
{
    const struct stage_twiddle *twiddle = &stage->twiddle;
    bool has_pairs = twiddle->is_after_fft ? twiddle->type % 2 == 0 : twiddle->type == 3;
    return has_pairs ? 4U >> twiddle->first_axis : 1;
}

/* Half a spectrum has at least one point of each pair. */
STAGE_FUNCTION bool twiddle_takes_partner(const struct stage *stage, struct twiddle_term term)
{
    return stage->twiddle.is_after_fft && term.point >= (uint32_t)stage->twiddle.fft_size[2];
}

STAGE_FUNCTION struct twiddle_read twiddle_fetch(const struct stage *stage,
                                                 const struct twiddle_line *line, uint32_t i,
                                                 uint32_t pass, uint32_t dtype)
{
    uint64_t outer = pass & 2 ? line->outer.partner : line->outer.point;
    uint64_t middle = pass & 1 ? line->middle.partner : line->middle.point;
    uint64_t start = line->transform * twiddle_size(stage, 0, false) + outer;
    start = (start * twiddle_size(stage, 1, false) + middle) * twiddle_size(stage, 2, false);
    struct twiddle_term term = twiddle_term_of(stage, 2, i);
    uint32_t point = twiddle_takes_partner(stage, term) ? term.partner : term.point;
    struct twiddle_read fetched = { element_read(stage->source, start + point, dtype) };
    if (dtype == DTYPE_REAL && term.has_partner)
        fetched.value.im = -((const real *)stage->source)[start + term.partner];
    return fetched;
}

STAGE_FUNCTION element twiddle_add(const struct stage *stage, const struct twiddle_line *line,
                                   uint32_t i, uint32_t pass, uint32_t dtype,
                                   struct twiddle_read fetched, element sum)
{
    element factor = element_product(pass & 2 ? line->outer.partner_factor : line->outer.factor,
                                     pass & 1 ? line->middle.partner_factor : line->middle.factor);
    element product = element_product(fetched.value, factor);
    return element_of(sum.re + product.re, sum.im + product.im);
}

STAGE_FUNCTION void twiddle_put(const struct stage *stage, const struct twiddle_line *line,
                                uint32_t i, uint32_t dtype, element sum)
{
    struct twiddle_term term = twiddle_term_of(stage, 2, i);
    term.weight *= (real)stage->amplitude;
    if (stage->twiddle.is_after_fft && term.has_partner)
        term.weight *= 2;
    if (twiddle_takes_partner(stage, term))
        term.half_turns = -term.half_turns;
    element_write(stage->target, line->target + i, dtype,
                  element_product(sum, twiddle_factor(term)));
}

#endif
