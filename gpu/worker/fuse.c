#include "gpu/worker/fuse.h"

#include "gpu/chain/demands.h"
#include "gpu/factors.h"
#include "gpu/worker/recorder.h"
#include "protocol/common/sizes.h"

/* A job that can merge has a fast way already, on all of the device, where a program has one block.
 */
#define MERGING_DISCOUNT 8

static uint64_t side_bytes(const struct chain *chain, const struct chain_side *side)
{
    return saturated_product(saturated_product(chain->planes, side->bands),
                             saturated_product(side->length, side->unit_bytes));
}

static bool is_small(const struct chain *chain, uint64_t limit)
{
    const struct part whole = chain_whole(chain);
    uint64_t transforms = larger(part_transforms(whole), 1);
    return saturated_product(transforms, chain_work(chain, whole.templates)) <= limit &&
           side_bytes(chain, &chain->input) <= limit && side_bytes(chain, &chain->output) <= limit;
}

static bool has_small_factors(const struct fft_key *key)
{
    return rough_part(fft_points(key), PROGRAM_LARGEST_RADIX) == 1;
}

/* It stops counting once there are too many. */
static uint64_t count_chunks(const struct chain *chain, const struct cut *cut)
{
    uint64_t chunks = 0;
    for (struct part part = cut_first(chain, cut); part.planes && chunks <= PROGRAM_MOST_COMMANDS;
         part = cut_next(chain, cut, part))
        chunks++;
    return chunks;
}

bool fuse_prepare(const struct recipe *recipe, struct recipe *fused, const struct cut_rules *rules)
{
    const struct chain *chain = &recipe->chain;
    const struct cut *cut = &recipe->cut;
    uint64_t limit = rules->fuse_limit / (recipe->batch ? MERGING_DISCOUNT : 1);
    if (!limit || !chain->planes || !is_small(chain, limit) || !has_small_factors(&chain->fft) ||
        !cut_keeps_steps_whole(chain, cut) || cut->templates_at_once < chain->templates ||
        !recorder_can_record(chain))
        return false;
    if (recorder_most_commands(chain, count_chunks(chain, cut)) > PROGRAM_MOST_COMMANDS)
        return false;
    *fused = *recipe;
    /* It does its own FFTs, of any count, so its plan is only the named window. */
    fused->cut.plan =
        (struct plan_key){ .fft.is_double = chain->fft.is_double, .window = chain->window };
    fused->batch = NULL;
    recorder_lay_out(fused);
    return fused->program.bytes <= PROGRAM_BYTES;
}
