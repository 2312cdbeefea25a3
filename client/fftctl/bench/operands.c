#include "client/fftctl/bench/operands.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"

/* In a half float's second byte. Without it the value is under 2. */
#define HALF_TOP_EXPONENT_BIT 0x40

static bool is_complex(uint32_t dtype)
{
    switch (dtype) {
    case FFTD_CF32:
    case FFTD_CF64:
    case FFTD_CF16:
    case FFTD_CI8:
    case FFTD_CU8:
    case FFTD_CI16:
    case FFTD_CU16:
    case FFTD_CU1:
    case FFTD_CI2:
    case FFTD_CU2:
    case FFTD_CI4:
    case FFTD_CU4:
        return true;
    default:
        return false;
    }
}

/* The floating-point type with the precision of a job on `dtype`. */
static uint32_t floats_for(uint32_t dtype, bool wants_complex)
{
    if (parts_bytes_each(dtype) == sizeof(double))
        return wants_complex ? FFTD_CF64 : FFTD_F64;
    return wants_complex ? FFTD_CF32 : FFTD_F32;
}

static void fill(uint32_t dtype, void *memory, uint64_t bytes, unsigned short seed[3])
{
    if (dtype == floats_for(dtype, is_complex(dtype))) {
        for (uint64_t part = 0; part < bytes / parts_bytes_each(dtype); part++)
            parts_set(dtype, memory, part, erand48(seed) - 0.5);
        return;
    }
    unsigned char *codes = memory;
    for (uint64_t i = 0; i < bytes; i++)
        codes[i] = (unsigned char)(erand48(seed) * (UCHAR_MAX + 1));
    for (uint64_t i = 1; i < bytes && (dtype == FFTD_F16 || dtype == FFTD_CF16); i += 2)
        codes[i] &= UCHAR_MAX - HALF_TOP_EXPONENT_BIT;
}

void operands_fill_input(const struct fftd_spec *spec, char *input, uint64_t bytes,
                         unsigned short seed[3])
{
    uint64_t stride = spec->header + spec->packet, packets = spec->packet ? bytes / stride : 0;
    fill(spec->dtype, input, bytes, seed);
    /* A header may have any size, so the samples are moved apart only now, the last first. */
    for (uint64_t i = packets; i-- > 0;)
        memmove(input + i * stride + spec->header, input + i * spec->packet, spec->packet);
}

/* Rounds packed samples up to whole bytes. */
static int measure(uint32_t dtype, uint32_t rank, const uint64_t *shape, uint64_t *bytes)
{
    /* Eight samples have as many bytes as one has bits. */
    const struct fftd_spec eight = { .size = sizeof eight,
                                     .transform = FFTD_FFT,
                                     .dtype = dtype,
                                     .rank = 1,
                                     .shape = { CHAR_BIT } };
    struct fftd_layout layout = { .size = sizeof layout };
    if (report_library(fftd_spec_layout(&eight, &layout)))
        return EXIT_FAILURE;
    uint64_t bits = layout.input_bytes;
    for (uint32_t i = 0; i < rank; i++)
        if (__builtin_mul_overflow(bits, shape[i], &bits) || bits > INT64_MAX)
            return report_failure("the samples do not fit any memory");
    *bytes = howmany(bits, CHAR_BIT);
    return 0;
}

static int upload(fftd_client *client, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                  unsigned short seed[3], const fftd_array **result)
{
    uint64_t bytes = 0;
    if (measure(dtype, rank, shape, &bytes))
        return EXIT_FAILURE;
    void *samples = malloc(MAX(bytes, 1));
    if (!samples)
        return report_failure("out of memory");
    fill(dtype, samples, bytes, seed);
    fftd_array *array;
    int code = fftd_array_create(client, dtype, rank, shape, samples, &array);
    free(samples);
    *result = array;
    return report_library(code);
}

static int upload_filter(fftd_client *client, struct fftd_spec *spec, unsigned short seed[3])
{
    uint32_t dtype =
        spec->filter_dtype ? spec->filter_dtype : floats_for(spec->dtype, is_complex(spec->dtype));
    return upload(client, dtype, spec->filter_rank, spec->filter_shape, seed, &spec->filter);
}

static int upload_window(fftd_client *client, struct fftd_spec *spec, unsigned short seed[3])
{
    uint64_t shape[FFTD_MAX_AXES];
    for (uint32_t i = 0; i < spec->axis_count; i++)
        shape[i] = spec->frame         ? spec->frame * MAX(spec->taps, 1)
                   : spec->overlap_add ? spec->lengths[i]
                                       : spec->shape[spec->axes[i]];
    return upload(client, floats_for(spec->dtype, false), spec->axis_count, shape, seed,
                  &spec->weights);
}

int operands_upload(fftd_client *client, struct fftd_spec *spec, unsigned short seed[3])
{
    return (spec->filter_rank && upload_filter(client, spec, seed)) ||
           (spec->window == FFTD_WINDOW_OWN && upload_window(client, spec, seed)) ||
           (spec->tunings && upload(client, FFTD_F64, 1, &spec->tunings, seed, &spec->tuning));
}

int operands_piece_bytes(const struct fftd_spec *spec, uint64_t count, uint64_t *bytes)
{
    uint64_t shape[FFTD_MAX_RANK];
    for (uint32_t i = 0; i < spec->rank; i++)
        shape[i] = spec->shape[i] ? spec->shape[i] : count;
    if (measure(spec->dtype, spec->rank, shape, bytes))
        return EXIT_FAILURE;
    /* The library refuses a piece that is not whole packets, and says why. */
    if (spec->packet &&
        __builtin_mul_overflow(howmany(*bytes, spec->packet), spec->packet + spec->header, bytes))
        return report_failure("the packets do not fit any memory");
    return 0;
}
