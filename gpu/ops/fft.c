/* The FFT, and the inverse that follows a filter. A transform of one point needs neither. */
#include "gpu/ops/fft.h"

#include <string.h>

#include "gpu/factors.h"
#include "gpu/ops/op_type.h"
#include "protocol/common/sizes.h"

/* A length with a prime factor over this goes by Bluestein's method: two FFTs of twice the size. */
#define LARGEST_RADIX 127
#define BLUESTEIN_FACTOR 4

uint32_t fft_dtype(const struct fft_key *key, bool is_output)
{
    return dtype_of(key->kind != (is_output ? FFT_TO_REAL : FFT_FROM_REAL), key->is_double);
}

void fft_sizes(const struct draft *draft, bool is_output, uint64_t sizes[STAGE_AXES])
{
    memcpy(sizes, draft->fft_lengths, sizeof draft->fft_lengths);
    if (draft->chain->fft.kind == (is_output ? FFT_FROM_REAL : FFT_TO_REAL))
        sizes[LAST_AXIS] = sizes[LAST_AXIS] / 2 + 1;
}

uint64_t fft_work(const struct chain *chain)
{
    const uint64_t *size = chain->input.fft_size;
    uint64_t bytes = larger(chain->input.fft_bytes, chain->output.fft_bytes), factor = 1;
    /* A DCT's or DST's FFT may be complex or extended, and so larger than either side. */
    bytes = larger(bytes, fft_array_bytes(&chain->fft, false));
    for (uint32_t i = 0; i < chain->fft.rank; i++)
        if (rough_part(chain->fft.length[i], LARGEST_RADIX) > 1)
            factor = BLUESTEIN_FACTOR;
    return larger(bytes * factor, size[0] * size[1] * LINE_BYTES);
}

/* The rows that fill the plan's count. Another client's samples may lie there. */
static struct padding padding_of(const struct launch *launch, bool is_inverse, char *rows,
                                 uint64_t count)
{
    const struct fft_key key = (is_inverse ? plan_inverse : plan_forward)(&launch->cut->plan);
    uint64_t spare = excess(key.count, count);
    if (spare == 0)
        return (struct padding){ 0 };
    uint64_t bytes = fft_array_bytes(&key, false);
    return (struct padding){ rows + count * bytes, spare * bytes };
}

struct padding fft_padding(const struct launch *launch)
{
    const struct chain_op *fft = chain_find_op(launch->chain, &fft_op);
    if (!fft)
        return (struct padding){ 0 };
    return padding_of(launch, false, launch_array(launch, fft->source),
                      part_transforms(launch->part));
}

void fft_launch(const struct launch *launch, bool is_inverse, char *from, char *to, uint64_t count)
{
    if (count == 0 || launch_has_failed(launch))
        return;
    struct padding padding = padding_of(launch, is_inverse, from, count);
    if (padding.bytes && !launch->route->is_merged)
        launch->backend->zero(launch->device, launch->queue, padding.start, padding.bytes);
    char *work =
        launch->has_work_area ? launch->scratch + route_scratch_bytes(launch->route) : NULL;
    launch->backend->fft_run(launch->device, launch->queue,
                             is_inverse ? launch->inverse : launch->fft, from, to, work, count);
}

static bool lower_forward(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    if (chain->fft.rank == 0)
        return false;
    op->result_unit = PER_FFT_ROW;
    op->result_bytes = fft_array_bytes(&chain->fft, true);
    op->footprint = chain->filter.entries ? op->result_bytes : chain->output.fft_bytes;
    op->work = fft_work(chain);
    return true;
}

static void run_forward(const struct launch *launch, const struct chain_op *op)
{
    fft_launch(launch, false, launch_array(launch, op->source), launch_array(launch, op->target),
               launch->templates * part_transforms(launch->part));
}

static bool lower_inverse(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    if (!chain->inverse_length)
        return false;
    op->result_unit = PER_FFT_ROW;
    op->result_bytes = op->footprint = chain->output.fft_bytes;
    op->work = larger(fft_work(chain) / chain->decimation, LINE_BYTES);
    return true;
}

static void run_inverse(const struct launch *launch, const struct chain_op *op)
{
    fft_launch(launch, true, launch_array(launch, op->source), launch_array(launch, op->target),
               launch->templates * part_transforms(launch->part));
}

const struct op_type fft_op = { .name = "fft", .lower = lower_forward, .run = run_forward };
const struct op_type inverse_fft_op = { .name = "inverse_fft",
                                        .lower = lower_inverse,
                                        .run = run_inverse };
