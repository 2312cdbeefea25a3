#include "gpu/room.h"

#include <inttypes.h>

#include "gpu/sizes.h"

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

int room_for_chunk(struct worker *worker, const struct slot *slot, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    uint64_t unkept = excess(worker->bulk_budget, worker->plans.kept_bytes);
    uint64_t own_plan = slot->plan && !slot->plan->keep ? slot->plan->bytes : 0;
    uint64_t room = excess(unkept, own_plan);
    struct lane_shape shape = lane_shape_for(&slot->route, slot->plan, room);
    if (shape.depth == 0)
        return room_refuse(shape.slot_bytes + shape.scratch_bytes + own_plan, unkept,
                           worker->options.memory_budget, fault);
    if (lane_has_shape(lane, shape))
        return 0;
    if (lane->running)
        return FAULT_BUSY;

    if (!worker->lane_was_short) {
        struct lane_shape grown = lane_grown_shape(lane, shape, room);
        if (!trim_plans(worker, UINT64_MAX, unkept - lane_shape_bytes(grown)))
            return FAULT_BUSY;
        int code = lane_reshape(lane, &worker->target, grown, fault);
        if (code != FAULT_NO_MEMORY)
            return code;
        worker->lane_was_short = true;
    }
    /* Other programs have left too little of the card: try one slot, and no other plans. */
    if (!trim_plans(worker, UINT64_MAX, own_plan))
        return FAULT_BUSY;
    worker->lane_was_short = false;
    shape.depth = 1;
    return lane_reshape(lane, &worker->target, shape, fault);
}

int room_for_plan(struct worker *worker, const struct fft_key *key, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    uint64_t bytes = worker->target.backend->fft_bytes(key);
    uint64_t unkept = excess(worker->bulk_budget, worker->plans.kept_bytes);
    if (bytes > unkept)
        return room_refuse(bytes, unkept, worker->options.memory_budget, fault);
    if (bytes + lane->capacity > unkept || worker->plan_was_short) {
        worker->is_draining = true;
        if (lane->running || lane->is_holding)
            return FAULT_BUSY;
        lane_free_memory(lane, &worker->target);
    }
    uint64_t for_plans = smaller(worker->options.plan_cache_bytes, unkept - lane->capacity);
    uint64_t others = worker->plan_was_short ? 0 : worker->options.plan_cache_count - 1;
    return trim_plans(worker, others, excess(for_plans, bytes)) ? 0 : FAULT_BUSY;
}
