/* An FFT by one block of threads, by Stockham's method, which needs no reordering.
 *
 * Before a pass, an axis of n points holds n / d transforms of d points, one after another. Number
 * t is that of the samples t, t + n / d, t + 2 n / d and so on. At the start d is 1, and at the end
 * n. A pass of radix R makes transform t of d R points from those numbered t + r n / (d R), for
 * each r below R. With w as the root of unity of order d R:
 *
 *     next[t d R + m] = sum over r of w^(r m) * previous[t d + m % d + r n / R]
 *
 * Radix 4 shares the reads and the products among four results. Any other takes that sum as it is.
 * Real transforms run as complex ones: the first pass widens as it reads, and the last narrows. */
#ifndef GPU_STAGES_BLOCK_FFT_H
#define GPU_STAGES_BLOCK_FFT_H

#include "gpu/stages/element.h"
#include "gpu/stages/program.h"

STAGE_FUNCTION element *fft_roots(const struct command_fft *fft)
{
    return (element *)fft->work + 2 * (uint64_t)fft->points;
}

STAGE_FUNCTION uint64_t fft_work_bytes(const struct command_fft *fft)
{
    uint64_t roots = (uint64_t)fft->length[0] + fft->length[1] + fft->length[2];
    return (2 * (uint64_t)fft->points + roots) * sizeof(element);
}

STAGE_FUNCTION void fft_make_roots(const struct command_fft *fft, uint32_t thread)
{
    element *roots = fft_roots(fft);
    for (int axis = 0; axis < STAGE_AXES; axis++) {
        uint32_t length = fft->length[axis];
        for (uint32_t k = thread; k < length; k += PROGRAM_THREADS) {
            double half_turns = 2.0 * k / length, sine, cosine;
#ifdef __CUDACC__
            sincospi(half_turns, &sine, &cosine);
#else
            sincos(M_PI * half_turns, &sine, &cosine);
#endif
            roots[k] = element_of((real)cosine, (real)(fft->is_inverse ? sine : -sine));
        }
        roots += length;
    }
}

STAGE_FUNCTION element element_product(element a, element b)
{
    return element_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

STAGE_FUNCTION element element_plus(element a, element b, real sign)
{
    return element_of(a.re + sign * b.re, a.im + sign * b.im);
}

/* The half that is not stored is the conjugate of the other, mirrored on every axis. */
STAGE_FUNCTION element fft_read_half(const struct command_fft *fft, uint32_t index)
{
    const element *source = (const element *)fft->source;
    const uint32_t *length = fft->length;
    uint32_t line = index / length[2], bin = index - line * length[2], bins = length[2] / 2 + 1;
    if (bin < bins)
        return source[line * bins + bin];
    uint32_t middle = line % length[1], outer = line / length[1] % length[0];
    line -= outer * length[1] + middle;
    line += (outer ? length[0] - outer : 0) * length[1] + (middle ? length[1] - middle : 0);
    element value = source[line * bins + length[2] - bin];
    return element_of(value.re, -value.im);
}

/* The passes write the two work arrays in turn. Indices count as in a full complex array. */
STAGE_FUNCTION element fft_read(const struct command_fft *fft, uint32_t pass, uint32_t index)
{
    if (pass > 0)
        return ((const element *)fft->work)[(pass - 1) % 2 * fft->points + index];
    if (fft->writes_real)
        return fft_read_half(fft, index);
    return element_read(fft->source, index, fft->reads_real ? DTYPE_REAL : DTYPE_COMPLEX);
}

STAGE_FUNCTION void fft_write(const struct command_fft *fft, uint32_t pass, uint32_t index,
                              element value)
{
    if (pass + 1 < fft->pass_count) {
        ((element *)fft->work)[pass % 2 * fft->points + index] = value;
    } else if (fft->reads_real) {
        uint32_t length = fft->length[2], line = index / length, bin = index - line * length;
        if (bin <= length / 2)
            ((element *)fft->target)[line * (length / 2 + 1) + bin] = value;
    } else {
        element_write(fft->target, index, fft->writes_real ? DTYPE_REAL : DTYPE_COMPLEX, value);
    }
}

/* Where one of a pass's units of work lies, when an axis has `units` of them. */
struct fft_place {
    uint32_t start, along; /* the index of its axis's first point, and its number on that axis */
};

STAGE_FUNCTION struct fft_place fft_locate(struct fft_pass pass, uint32_t unit, uint32_t units)
{
    uint32_t outside = unit / pass.stride, axis = outside / units;
    struct fft_place place = { axis * pass.length * pass.stride + unit - outside * pass.stride,
                               outside - axis * units };
    return place;
}

STAGE_FUNCTION void fft_butterflies(const struct command_fft *fft, uint32_t number, uint32_t thread)
{
    const struct fft_pass pass = fft->passes[number];
    const element *roots = fft_roots(fft) + pass.roots;
    uint32_t quarter = pass.length / 4, root_step = quarter / pass.done;
    real turn = fft->is_inverse ? 1 : -1;
    for (uint32_t unit = thread; unit < fft->points / 4; unit += PROGRAM_THREADS) {
        struct fft_place place = fft_locate(pass, unit, quarter);
        uint32_t m = place.along % pass.done;
        element x[4];
        STAGE_UNROLL
        for (uint32_t r = 0; r < 4; r++) {
            uint32_t root = r * m * root_step;
            x[r] = fft_read(fft, number, place.start + (place.along + r * quarter) * pass.stride);
            x[r] = r ? element_product(x[r], roots[root]) : x[r];
        }
        element even_sum = element_plus(x[0], x[2], 1), even_gap = element_plus(x[0], x[2], -1);
        element odd_sum = element_plus(x[1], x[3], 1), odd_gap = element_plus(x[1], x[3], -1);
        element turned_gap = element_of(-turn * odd_gap.im, turn * odd_gap.re);
        uint32_t first = place.start + ((place.along - m) * 4 + m) * pass.stride;
        uint32_t apart = pass.done * pass.stride;
        fft_write(fft, number, first, element_plus(even_sum, odd_sum, 1));
        fft_write(fft, number, first + apart, element_plus(even_gap, turned_gap, 1));
        fft_write(fft, number, first + 2 * apart, element_plus(even_sum, odd_sum, -1));
        fft_write(fft, number, first + 3 * apart, element_plus(even_gap, turned_gap, -1));
    }
}

STAGE_FUNCTION void fft_sums(const struct command_fft *fft, uint32_t number, uint32_t thread)
{
    const struct fft_pass pass = fft->passes[number];
    const element *roots = fft_roots(fft) + pass.roots;
    uint32_t order = pass.done * pass.radix, apart = pass.length / pass.radix * pass.stride;
    uint32_t root_step = pass.length / order;
    for (uint32_t index = thread; index < fft->points; index += PROGRAM_THREADS) {
        struct fft_place place = fft_locate(pass, index, pass.length);
        uint32_t t = place.along / order, m = place.along - t * order;
        uint32_t first = place.start + (t * pass.done + m % pass.done) * pass.stride;
        element sum = fft_read(fft, number, first);
        for (uint32_t r = 1, root = 0; r < pass.radix; r++) {
            root = turned(root, (uint64_t)m * root_step, pass.length);
            sum = element_plus(
                sum, element_product(fft_read(fft, number, first + r * apart), roots[root]), 1);
        }
        fft_write(fft, number, index, sum);
    }
}

#endif
