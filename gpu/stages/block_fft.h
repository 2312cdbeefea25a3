/* An FFT by one block of threads, by Stockham's method, which needs no reordering.
 *
 * Before a pass, an axis of n points holds n / d transforms of d points, one after another. Number
 * t is that of the samples t, t + n / d, t + 2 n / d and so on. At the start d is 1, and at the end
 * n. A pass of radix R makes transform t of d R points from those numbered t + r n / (d R), for
 * each r below R. With w as the root of unity of order d R:
 *
 *     next[t d R + m] = sum over r of w^(r m) * previous[t d + m % d + r n / R]
 *
 * Radix 4 shares the reads and the products among four results. Any other joins terms r and R - r
 * first, since their roots are conjugates. Equal terms then cancel exactly.
 * Real transforms run as complex ones: the first pass widens as it reads, and the last narrows. */
#ifndef GPU_STAGES_BLOCK_FFT_H
#define GPU_STAGES_BLOCK_FFT_H

#include "gpu/stages/element.h"
#include "gpu/stages/program.h"

STAGE_FUNCTION uint32_t fft_root_count(const struct command_fft *fft)
{
    return fft_root_place(fft->length[0]) + fft_root_place(fft->length[1]) +
           fft_root_place(fft->length[2]);
}

STAGE_FUNCTION uint64_t fft_work_bytes(const struct command_fft *fft)
{
    return (2 * (uint64_t)fft->points + fft_root_count(fft)) * sizeof(element);
}

/* They depend only on the lengths, so the next FFT may use them too. */
STAGE_FUNCTION void fft_make_roots(const struct command_fft *fft, uint32_t thread)
{
    element *roots = (element *)fft->work;
    for (int axis = 0; axis < STAGE_AXES; axis++) {
        uint32_t length = fft->length[axis];
        for (uint32_t k = thread; k < length; k += PROGRAM_THREADS) {
            double half_turns = 2.0 * k / length, sine, cosine;
#ifdef __CUDACC__
            sincospi(half_turns, &sine, &cosine);
#else
            sincos(M_PI * half_turns, &sine, &cosine);
#endif
            if (6 * k % length == 0) /* a third of a turn is rounded, but its cosine need not be */
                cosine = round(2 * cosine) / 2;
            roots[fft_root_place(k)] = element_of((real)cosine, (real)sine);
        }
        roots += fft_root_place(length);
    }
}

STAGE_FUNCTION element element_plus(element a, element b, real weight)
{
    return element_of(a.re + weight * b.re, a.im + weight * b.im);
}

enum fft_form { FFT_FORM_COMPLEX, FFT_FORM_REAL, FFT_FORM_HALF };

/* All that a pass needs, as a copy that its stores cannot alias. Indices count as in a full complex
 * array, whatever the form. */
struct fft_sweep {
    struct fft_pass pass;
    const void *source;
    void *target;
    enum fft_form source_form, target_form;
    const element *roots;
    real turn; /* the sign of the exponent */
    uint32_t points, length[STAGE_AXES];
    bool is_binary; /* every length is a power of two */
};

/* For a factor of the lengths. A division takes a GPU longer than a butterfly's arithmetic. */
STAGE_FUNCTION uint32_t quotient(const struct fft_sweep *sweep, uint32_t number, uint32_t factor)
{
#ifdef __CUDACC__
    int shift = __popc(factor - 1);
#else
    int shift = __builtin_popcount(factor - 1);
#endif
    return sweep->is_binary || !(factor & (factor - 1)) ? number >> shift : number / factor;
}

/* The passes write the two work arrays in turn. */
STAGE_FUNCTION struct fft_sweep fft_sweep_of(const struct command_fft *fft, uint32_t number)
{
    uint32_t size = fft->length[0] * fft->length[1] * fft->length[2];
    element *arrays = (element *)fft->work + fft_root_count(fft);
    struct fft_sweep sweep = { .pass = fft->passes[number],
                               .source = arrays + (number + 1) % 2 * (uint64_t)fft->points,
                               .target = arrays + number % 2 * (uint64_t)fft->points,
                               .source_form = FFT_FORM_COMPLEX,
                               .target_form = FFT_FORM_COMPLEX,
                               .roots = (const element *)fft->work + fft->passes[number].roots,
                               .turn = (real)(fft->is_inverse ? 1 : -1),
                               .points = fft->points,
                               .length = { fft->length[0], fft->length[1], fft->length[2] },
                               .is_binary = !(size & (size - 1)) };
    if (number == 0) {
        sweep.source = fft->source;
        if (fft->reads_real || fft->writes_real)
            sweep.source_form = fft->reads_real ? FFT_FORM_REAL : FFT_FORM_HALF;
    }
    if (number + 1 == fft->pass_count) {
        sweep.target = fft->target;
        if (fft->reads_real || fft->writes_real)
            sweep.target_form = fft->writes_real ? FFT_FORM_REAL : FFT_FORM_HALF;
    }
    return sweep;
}

/* The half that is not stored is the conjugate of the other, mirrored on every axis. */
STAGE_FUNCTION element fft_read_half(const struct fft_sweep *sweep, uint32_t index)
{
    const element *source = (const element *)sweep->source;
    const uint32_t *length = sweep->length;
    uint32_t line = quotient(sweep, index, length[2]), bin = index - line * length[2];
    uint32_t bins = length[2] / 2 + 1;
    if (bin < bins)
        return source[line * bins + bin];
    uint32_t plane = quotient(sweep, line, length[1]), middle = line - plane * length[1];
    uint32_t outer = plane - quotient(sweep, plane, length[0]) * length[0];
    line -= outer * length[1] + middle;
    line += (outer ? length[0] - outer : 0) * length[1] + (middle ? length[1] - middle : 0);
    element value = source[line * bins + length[2] - bin];
    return element_of(value.re, -value.im);
}

STAGE_FUNCTION element fft_read(const struct fft_sweep *sweep, uint32_t index)
{
    if (sweep->source_form == FFT_FORM_COMPLEX)
        return ((const element *)sweep->source)[index];
    if (sweep->source_form == FFT_FORM_REAL)
        return element_read(sweep->source, index, DTYPE_REAL);
    return fft_read_half(sweep, index);
}

STAGE_FUNCTION void fft_write(const struct fft_sweep *sweep, uint32_t index, element value)
{
    if (sweep->target_form == FFT_FORM_COMPLEX) {
        ((element *)sweep->target)[index] = value;
    } else if (sweep->target_form == FFT_FORM_REAL) {
        element_write(sweep->target, index, DTYPE_REAL, value);
    } else {
        uint32_t length = sweep->length[2], line = quotient(sweep, index, length);
        uint32_t bin = index - line * length;
        if (bin <= length / 2)
            ((element *)sweep->target)[line * (length / 2 + 1) + bin] = value;
    }
}

STAGE_FUNCTION element fft_twiddle(const struct fft_sweep *sweep, element value, uint32_t root)
{
    element twiddle = sweep->roots[fft_root_place(root)];
    return element_product(value, element_of(twiddle.re, sweep->turn * twiddle.im));
}

/* Where one of a pass's units of work lies, when an axis has `units` of them. */
struct fft_place {
    uint32_t start, along; /* the index of its axis's first point, and its number on that axis */
};

STAGE_FUNCTION struct fft_place fft_locate(const struct fft_sweep *sweep, uint32_t unit,
                                           uint32_t units)
{
    const struct fft_pass pass = sweep->pass;
    uint32_t outside = quotient(sweep, unit, pass.stride), axis = quotient(sweep, outside, units);
    struct fft_place place = { axis * pass.length * pass.stride + unit - outside * pass.stride,
                               outside - axis * units };
    return place;
}

STAGE_FUNCTION void fft_butterflies(const struct fft_sweep sweep, uint32_t thread)
{
    const struct fft_pass pass = sweep.pass;
    uint32_t quarter = pass.length / 4, root_step = quotient(&sweep, quarter, pass.done);
    for (uint32_t unit = thread; unit < sweep.points / 4; unit += PROGRAM_THREADS) {
        struct fft_place place = fft_locate(&sweep, unit, quarter);
        uint32_t m = place.along - quotient(&sweep, place.along, pass.done) * pass.done;
        element x[4];
        STAGE_UNROLL
        for (uint32_t r = 0; r < 4; r++)
            x[r] = fft_read(&sweep, place.start + (place.along + r * quarter) * pass.stride);
        STAGE_UNROLL
        for (uint32_t r = 1; r < 4; r++)
            x[r] = fft_twiddle(&sweep, x[r], r * m * root_step);
        element even_sum = element_plus(x[0], x[2], 1), even_gap = element_plus(x[0], x[2], -1);
        element odd_sum = element_plus(x[1], x[3], 1), odd_gap = element_plus(x[1], x[3], -1);
        element turned_gap = element_of(-sweep.turn * odd_gap.im, sweep.turn * odd_gap.re);
        uint32_t first = place.start + ((place.along - m) * 4 + m) * pass.stride;
        uint32_t apart = pass.done * pass.stride;
        fft_write(&sweep, first, element_plus(even_sum, odd_sum, 1));
        fft_write(&sweep, first + apart, element_plus(even_gap, turned_gap, 1));
        fft_write(&sweep, first + 2 * apart, element_plus(even_sum, odd_sum, -1));
        fft_write(&sweep, first + 3 * apart, element_plus(even_gap, turned_gap, -1));
    }
}

STAGE_FUNCTION void fft_sums(const struct fft_sweep sweep, uint32_t thread)
{
    const struct fft_pass pass = sweep.pass;
    uint32_t order = pass.done * pass.radix, root_step = quotient(&sweep, pass.length, order);
    uint32_t apart = root_step * pass.done * pass.stride;
    for (uint32_t index = thread; index < sweep.points; index += PROGRAM_THREADS) {
        struct fft_place place = fft_locate(&sweep, index, pass.length);
        uint32_t t = quotient(&sweep, place.along, order), m = place.along - t * order;
        uint32_t bin = quotient(&sweep, m, pass.done), earlier = m - bin * pass.done;
        uint32_t first = place.start + (t * pass.done + earlier) * pass.stride;
        element sum = fft_read(&sweep, first);
        for (uint32_t r = 1, root = 0; 2 * r <= pass.radix; r++) {
            uint32_t mirror = pass.radix - r;
            element a =
                fft_twiddle(&sweep, fft_read(&sweep, first + r * apart), r * earlier * root_step);
            element b = mirror == r ? element_of(0, 0)
                                    : fft_twiddle(&sweep, fft_read(&sweep, first + mirror * apart),
                                                  mirror * earlier * root_step);
            root = turned(root, (uint64_t)bin * pass.done * root_step, pass.length);
            element w = sweep.roots[fft_root_place(root)];
            sum = element_plus(sum, element_plus(a, b, 1), w.re);
            if (mirror != r)
                sum = element_plus(sum, element_of(b.im - a.im, a.re - b.re), sweep.turn * w.im);
        }
        fft_write(&sweep, index, sum);
    }
}

STAGE_FUNCTION void fft_run_sweep(const struct fft_sweep sweep, uint32_t thread)
{
    if (sweep.pass.radix == 4)
        fft_butterflies(sweep, thread);
    else
        fft_sums(sweep, thread);
}

/* The commonest pass gets code of its own, in which these members are constants. */
STAGE_FUNCTION void fft_run_pass(const struct command_fft *fft, uint32_t number, uint32_t thread)
{
    const struct fft_sweep sweep = fft_sweep_of(fft, number);
    struct fft_sweep plain = sweep;
    plain.source_form = plain.target_form = FFT_FORM_COMPLEX;
    plain.pass.stride = 1;
    plain.is_binary = true;
    if (sweep.source_form == FFT_FORM_COMPLEX && sweep.target_form == FFT_FORM_COMPLEX &&
        sweep.pass.stride == 1 && sweep.is_binary)
        fft_run_sweep(plain, thread);
    else
        fft_run_sweep(sweep, thread);
}

#endif
