#include "tests/bench/programs/framing.h"

#include <math.h>
#include <stdlib.h>

#include "tests/bench/programs/program.h"

void framing_prepare(struct framing *framing)
{
    framing->hop = framing->hop ? framing->hop : framing->points;
    framing->taps = framing->taps ? framing->taps : 1;
    uint64_t span = framing->points * framing->taps;
    framing->frames = (framing->samples - span) / framing->hop + 1;
    framing->weights = program_allocate(span, sizeof *framing->weights);
    for (uint64_t i = 0; i < span; i++) {
        double hann = 0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)span);
        /* A filter bank's sinc has a zero every frame from the middle. */
        double angle = M_PI * ((double)i - (double)span / 2) / (double)framing->points;
        framing->weights[i] = framing->taps > 1 && angle != 0 ? hann * sin(angle) / angle : hann;
    }
}

void framing_release(struct framing *framing)
{
    free(framing->weights);
}

static double mean_part(const uint8_t *parts, uint64_t count)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += parts[2 * i];
    return (double)sum / (double)count;
}

void framing_cut(const struct framing *framing, const void *signal, uint64_t index,
                 double complex *frame)
{
    const uint8_t *parts = (const uint8_t *)signal + 2 * index * framing->hop;
    uint64_t points = framing->points, span = points * framing->taps;
    double real_zero = framing->removes_mean ? mean_part(parts, span) : framing->offset;
    double imaginary_zero = framing->removes_mean ? mean_part(parts + 1, span) : framing->offset;
    for (uint64_t point = 0; point < points; point++) {
        double real = 0, imaginary = 0;
        for (uint64_t i = point; i < span; i += points) {
            real += (parts[2 * i] - real_zero) * framing->weights[i];
            imaginary += (parts[2 * i + 1] - imaginary_zero) * framing->weights[i];
        }
        frame[point] = real + imaginary * (double complex)I;
    }
}
