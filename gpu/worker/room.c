#include "gpu/worker/room.h"

#include <inttypes.h>

#include "protocol/common/sizes.h"

int room_refuse(uint64_t bytes, uint64_t available, uint64_t budget, struct fault *fault)
{
    return fault_set(fault, FAULT_TOO_LARGE,
                     "shape: one transform needs %" PRIu64 " bytes on the device, and "
                     "memory_budget (%" PRIu64 ") leaves %" PRIu64,
                     bytes, budget, available);
}

/* The express lane must rest too if its chunks hold plans that have to go. */
static bool trim_plans(struct worker *worker, uint64_t count, uint64_t bytes)
{
    enum trim trim = plan_cache_trim(&worker->plans, count, bytes);
    if (trim == TRIM_BLOCKED && !worker->plans.is_building)
        worker->is_draining = true;
    return trim == TRIM_DONE;
}

static uint64_t free_bytes(const struct worker *worker)
{
    return excess(worker->bulk_budget,
                  worker->bulk.capacity + worker->plans.bytes + worker->tables.bytes);
}

/* For a lane with nothing running, once `spare` bytes are all that others' tables and plans have.
 */
static int rearrange(struct worker *worker, struct slot *slot, struct lane_shape shape,
                     uint64_t spare, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    struct table_cache *tables = &worker->tables;
    uint64_t own_plan = slot->plan && !slot->plan->keep ? slot->plan->bytes : 0;
    uint64_t present = (slot->job->is_rehearsal ? 0 : tables_bytes(&slot->recipe->chain)) -
                       table_cache_find(tables, slot->job, slot->tables);
    uint64_t surplus = excess(lane->capacity, lane_shape_bytes(shape));
    if (surplus > spare)
        lane_free_memory(lane, &worker->target);
    else
        spare -= surplus;
    table_cache_trim(tables, &worker->target, present + spare, slot->tables);
    if (!trim_plans(worker, UINT64_MAX, own_plan + spare - (tables->bytes - present)))
        return FAULT_BUSY;
    if (lane_reshape(lane, &worker->target, shape, fault))
        return fault->code;
    return table_cache_add(tables, &worker->target, slot->job, slot->tables, fault);
}

int room_for_chunk(struct worker *worker, struct slot *slot, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    struct table_cache *tables = &worker->tables;
    uint64_t unkept = excess(worker->bulk_budget, worker->plans.kept_bytes);
    uint64_t own = (slot->plan && !slot->plan->keep ? slot->plan->bytes : 0) +
                   tables_bytes(&slot->recipe->chain);
    uint64_t room = excess(unkept, own);
    struct lane_shape shape = lane_shape_for(&slot->route, slot->plan, room);
    if (shape.depth == 0)
        return room_refuse(shape.slot_bytes + shape.scratch_bytes + own, unkept,
                           worker->options.memory_budget, fault);
    uint64_t missing = table_cache_find(tables, slot->job, slot->tables);
    struct fault shortage;
    if (lane_has_shape(lane, shape) &&
        (missing == 0 ||
         (missing <= free_bytes(worker) && !table_cache_is_full(tables) &&
          !table_cache_add(tables, &worker->target, slot->job, slot->tables, &shortage))))
        return 0;
    if (lane->running)
        return FAULT_BUSY;

    if (!worker->lane_was_short) {
        struct lane_shape grown = lane_grown_shape(lane, shape, room);
        int code = rearrange(worker, slot, grown, room - lane_shape_bytes(grown), fault);
        if (code != FAULT_NO_MEMORY)
            return code;
    }
    /* Other programs have left too little of the card: try one slot, and nothing of others'. */
    shape.depth = 1;
    int code = rearrange(worker, slot, shape, 0, fault);
    worker->lane_was_short = code == FAULT_BUSY;
    return code;
}

int room_for_plan(struct worker *worker, const struct plan_key *key, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    uint64_t bytes = plan_bytes(worker->target.backend, key);
    uint64_t unkept = excess(worker->bulk_budget, worker->plans.kept_bytes);
    if (bytes > unkept)
        return room_refuse(bytes, unkept, worker->options.memory_budget, fault);
    if (bytes + lane->capacity + worker->tables.bytes > unkept || worker->plan_was_short) {
        worker->is_draining = true;
        if (lane->running || lane->is_holding)
            return FAULT_BUSY;
        lane_free_memory(lane, &worker->target);
        table_cache_trim(&worker->tables, &worker->target,
                         worker->plan_was_short ? 0 : unkept - bytes, NULL);
    }
    uint64_t for_plans =
        smaller(worker->options.plan_cache_bytes, unkept - lane->capacity - worker->tables.bytes);
    uint64_t others = worker->plan_was_short ? 0 : worker->options.plan_cache_count - 1;
    return trim_plans(worker, others, excess(for_plans, bytes)) ? 0 : FAULT_BUSY;
}
