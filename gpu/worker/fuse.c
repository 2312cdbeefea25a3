#include "gpu/worker/fuse.h"

#include "gpu/chain/demands.h"
#include "gpu/factors.h"
#include "gpu/queue/dispatch.h"
#include "gpu/worker/recorder.h"
#include "protocol/common/sizes.h"

/* A program runs them one after another. */
#define MOST_CHUNKS 16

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
    for (struct part part = cut_first(chain, cut); part.planes && chunks <= MOST_CHUNKS;
         part = cut_next(chain, cut, part))
        chunks++;
    return chunks;
}

bool fuse_prepare(const struct recipe *recipe, struct recipe *fused, const struct cut_rules *rules)
{
    const struct chain *chain = &recipe->chain;
    const struct cut *cut = &recipe->cut;
    if (!rules->fuse_limit || !chain->planes || !is_small(chain, rules->fuse_limit) ||
        !has_small_factors(&chain->fft) || !cut_keeps_steps_whole(chain, cut) ||
        cut->templates_at_once < chain->filter.templates)
        return false;
    uint64_t chunks = count_chunks(chain, cut);
    if (chunks > MOST_CHUNKS)
        return false;
    *fused = *recipe;
    /* It does its own FFTs, of any count, so its plan is only the named window. */
    fused->cut.plan =
        (struct plan_key){ .fft.is_double = chain->fft.is_double, .window = chain->window };
    fused->program.route = route_copied(chain, &fused->cut);
    fused->program.commands = recorder_most_commands(chain, chunks);
    fused->program.bytes = recorder_memory_bytes(fused);
    return fused->program.bytes <= rules->express_bytes;
}

struct vacancy {
    struct worker *worker;
    struct slot *slot;
    uint64_t commands, bytes;
};

static bool take_room(struct vacancy *vacancy, const struct recipe *recipe)
{
    if (recipe->program.commands > vacancy->commands || recipe->program.bytes > vacancy->bytes)
        return false;
    vacancy->commands -= recipe->program.commands;
    vacancy->bytes -= recipe->program.bytes;
    return true;
}

/* A launch takes one piece of a stream. Later pieces enter the backlog only as earlier ones are
 * taken, so only the slot's first job can have a successor waiting. */
static enum joining judge(void *context, const struct job *job)
{
    struct vacancy *vacancy = context;
    struct slot *slot = vacancy->slot;
    const struct recipe *recipe = job->recipe;
    if (!recipe_is_program(recipe) ||
        recipe->chain.fft.is_double != slot->recipe->chain.fft.is_double ||
        (job->sequence && job->sequence == slot->job->sequence))
        return JOIN_NOT;
    const struct plan_key *key = &recipe->cut.plan;
    struct plan_cache *plans = &vacancy->worker->plans;
    struct plan *plan = plan_is_needed(key) ? plan_cache_find(plans, key) : NULL;
    if ((!plan && plan_is_needed(key)) || !take_room(vacancy, recipe))
        return JOIN_NOT;
    if (plan)
        plan_cache_use(plans, plan, 0);
    slot->other_plans[slot->other_plan_count++] = plan;
    slot->is_timed |= job->is_timed;
    return JOIN;
}

void fuse_batch(struct worker *worker, struct slot *slot)
{
    struct vacancy vacancy = { worker, slot, SLOT_MOST_COMMANDS, worker->express.capacity };
    if (!take_room(&vacancy, slot->recipe) || !worker->scheduler->has_work[BACKLOG_EXPRESS])
        return;
    slot->chunk_count += dispatch_take_batch(worker->scheduler, worker->number, judge, &vacancy,
                                             slot->chunks + 1, PROGRAMS_MOST - 1);
    if (slot->chunk_count > 1)
        worker->merged_jobs += slot->chunk_count;
}
