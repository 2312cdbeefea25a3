#include "gpu/worker/merge.h"

#include "gpu/queue/dispatch.h"
#include "gpu/worker/building.h"
#include "protocol/common/sizes.h"

/* One plan serves batches of every size, so a small one pays for the spare rows of this much. */
#define BATCH_BYTES (2 * MIB)
#define SMALL_BATCH_JOBS 16
#define PLENTY_OF_PLANES (UINT64_C(1) << 30)

void merge_prepare(struct recipe *recipe, struct recipe *batch, const struct cut_rules *rules)
{
    const struct chain *chain = &recipe->chain;
    const struct cut_rules batch_rules = { .slot_size = BATCH_BYTES,
                                           .budget = rules->express_bytes * 4,
                                           .fixes_count = true };
    /* Jobs with other numbers of rows have the same batch. */
    batch->chain.input.shape[0] = batch->chain.output.shape[0] = 0;
    batch->chain.planes = PLENTY_OF_PLANES;
    batch->cut = cut_choose(&batch->chain, &batch_rules);
    batch->chain.planes = batch->cut.size.planes;
    bool is_one_chunk = part_transforms(recipe->cut.size) == part_transforms(chain_whole(chain));
    if (is_one_chunk && batch->chain.planes >= 2 * chain->planes)
        recipe->batch = batch;
}

struct vacancy {
    const struct recipe *batch;
    const struct recipe *known; /* the last that was found equal, which most neighbours share */
    uint64_t planes;
};

static enum joining judge(void *context, const struct job *job)
{
    struct vacancy *vacancy = context;
    const struct recipe *own = job->recipe->batch;
    if (!own || job->only_worker != ANY_WORKER || job->next.planes > vacancy->planes ||
        (own != vacancy->known &&
         /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding is zeroed */
         memcmp(&own->chain, &vacancy->batch->chain, sizeof own->chain) != 0))
        return JOIN_NOT;
    vacancy->known = own;
    vacancy->planes -= job->next.planes;
    return vacancy->planes ? JOIN : JOIN_LAST;
}

void merge_batch(struct worker *worker, struct slot *slot)
{
    const struct recipe *batch = slot->recipe->batch;
    if (!batch || !worker->scheduler->has_work[BACKLOG_EXPRESS])
        return;
    struct vacancy vacancy = { batch, batch, batch->cut.size.planes - slot->recipe->chain.planes };
    struct plan *plan = plan_cache_find(&worker->plans, &batch->cut.plan);
    if (!plan && plan_is_needed(&batch->cut.plan)) {
        if (dispatch_can_batch(worker->scheduler, worker->number, judge, &vacancy))
            building_suggest(worker, slot->job, &batch->cut.plan);
        return;
    }
    struct route route = route_copied(&batch->chain, &batch->cut);
    if (lane_shape_for(&route, plan, worker->express.capacity).depth == 0)
        return;
    slot->chunk_count += dispatch_take_batch(worker->scheduler, worker->number, judge, &vacancy,
                                             slot->chunks + 1, SLOT_MOST_CHUNKS - 1);
    if (slot->chunk_count == 1)
        return;
    if (slot->plan)
        plan_cache_unuse(slot->plan);
    if (plan)
        plan_cache_use(&worker->plans, plan, 0);
    slot->plan = plan;
    slot->recipe = batch;
    slot->route = route;
    slot->route.is_merged = true;
    for (size_t i = 1; i < slot->chunk_count; i++) {
        slot->part.planes += slot->chunks[i].part.planes;
        slot->is_timed |= slot->chunks[i].job->is_timed;
    }
    worker->plans.hits += slot->chunk_count - 1;
    worker->merged_jobs += slot->chunk_count;
}

bool merge_is_gathering(const struct lane *lane)
{
    const struct slot *newest =
        &lane->slots[(lane->oldest + lane->running + LANE_SLOTS - 1) % LANE_SLOTS];
    return lane->running && newest->route.is_merged && newest->chunk_count < SMALL_BATCH_JOBS;
}
