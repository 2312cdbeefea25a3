#include "gpu/worker/room.h"

#include <inttypes.h>

#include "gpu/queue/gate.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

int room_refuse(uint64_t bytes, uint64_t available, uint64_t budget, struct fault *fault)
{
    return fault_set(fault, FAULT_TOO_LARGE,
                     "shape: one transform needs %" PRIu64 " bytes on the device, and "
                     "memory_budget (%" PRIu64 ") leaves %" PRIu64,
                     bytes, budget, available);
}

/* The express lane must rest too if its chunks hold plans that have to go. */
static bool trim_plans(struct worker *worker, struct plan_bounds bounds)
{
    enum trim trim = plan_cache_trim(&worker->plans, bounds);
    worker->is_draining |= trim == TRIM_BLOCKED;
    return trim == TRIM_DONE;
}

static uint64_t held_bytes(const struct worker *worker)
{
    return worker->blocks.used_bytes[BLOCK_SPOOLS] + worker->blocks.used_bytes[BLOCK_ARRAY];
}

/* What can be made free, by evicting and by waiting for the device alone. */
static uint64_t unkept_bytes(const struct worker *worker)
{
    return excess(worker->bulk_budget, worker->plans.kept.bytes + held_bytes(worker));
}

uint64_t room_used(const struct worker *worker)
{
    return worker->bulk.capacity + worker->plans.all.bytes + worker->tables.bytes +
           held_bytes(worker) + worker->blocks.idle_bytes;
}

static uint64_t free_bytes(const struct worker *worker)
{
    return excess(worker->bulk_budget, room_used(worker));
}

/* What a chunk needs beside its lane. */
static uint64_t own_bytes(const struct plan *plan, const struct recipe *recipe)
{
    return (plan && !plan->keep ? plan->bytes : 0) + tables_bytes(&recipe->chain);
}

/* For a lane with nothing running, once `spare` bytes are all that others' tables and plans have.
 */
static int rearrange(struct worker *worker, struct slot *slot, struct lane_shape shape,
                     uint64_t spare, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    struct table_cache *tables = &worker->tables;
    uint64_t own_plan = slot->plan && !slot->plan->keep ? slot->plan->bytes : 0;
    uint64_t present = (slot->job->is_warmup ? 0 : tables_bytes(&slot->recipe->chain)) -
                       table_cache_find(tables, slot->job, slot->tables);
    uint64_t surplus = excess(lane->capacity, lane_shape_bytes(shape));
    uint64_t building = worker->plans.building.bytes;
    block_cache_free_idle(&worker->blocks, &worker->target);
    if (surplus > excess(spare, building))
        lane_free_memory(lane, &worker->target);
    else
        spare -= surplus;
    table_cache_trim(tables, &worker->target, present + excess(spare, building), slot->tables);
    struct plan_bounds bounds = { .count = UINT64_MAX,
                                  .bytes = UINT64_MAX,
                                  .keeps_oversized = true,
                                  .device_bytes = own_plan + spare - (tables->bytes - present) };
    if (!trim_plans(worker, bounds))
        return FAULT_BUSY;
    if (lane_reshape(lane, &worker->target, shape, fault))
        return fault->code;
    return table_cache_add(tables, &worker->target, slot->job, slot->tables, fault);
}

static int room_to_compute(struct worker *worker, struct slot *slot, struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    struct table_cache *tables = &worker->tables;
    uint64_t unkept = unkept_bytes(worker), building = worker->plans.building.bytes;
    uint64_t own = own_bytes(slot->plan, slot->recipe);
    uint64_t room = excess(unkept, own);
    /* It waits for the memory of plans that are being built only if it cannot do without. */
    struct lane_shape shape = lane_shape_for(&slot->route, slot->plan, excess(room, building));
    if (shape.depth == 0)
        shape = lane_shape_for(&slot->route, slot->plan, room);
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
        struct lane_shape grown = lane_grown_shape(lane, shape, excess(room, building));
        int code = rearrange(worker, slot, grown, room - lane_shape_bytes(grown), fault);
        if (code != FAULT_NO_MEMORY)
            return code;
    }
    /* Other programs have left too little of the card: try one slot, and nothing of others'. */
    shape.depth = 1;
    int code =
        rearrange(worker, slot, shape, smaller(building, room - lane_shape_bytes(shape)), fault);
    worker->lane_was_short = code == FAULT_BUSY;
    return code;
}

/* For a lane with nothing running. Returns whether `bytes` are free. */
static bool evict_for(struct worker *worker, uint64_t bytes)
{
    lane_free_memory(&worker->bulk, &worker->target);
    table_cache_trim(&worker->tables, &worker->target, 0, NULL);
    return trim_plans(worker, (struct plan_bounds){ .count = UINT64_MAX,
                                                    .bytes = UINT64_MAX,
                                                    .keeps_oversized = true,
                                                    .device_bytes = unkept_bytes(worker) - bytes });
}

static int room_for_block(struct worker *worker, const struct slot *slot, enum block_use use,
                          uint64_t bytes, struct device_block **block, struct fault *fault)
{
    struct block_cache *blocks = &worker->blocks;
    struct lane *lane = &worker->bulk;
    if ((*block = block_cache_reuse(blocks, use, bytes)))
        return 0;
    if (blocks->returned) /* the worker's next step takes those back */
        return FAULT_BUSY;
    if (bytes + own_bytes(slot->plan, slot->recipe) > unkept_bytes(worker))
        return fault_set(fault, FAULT_TOO_LARGE,
                         "kept plans leave no room for %s of %" PRIu64 " bytes",
                         use == BLOCK_ARRAY ? "an array" : "a spool", bytes);
    if (bytes > free_bytes(worker))
        block_cache_free_idle(blocks, &worker->target);
    if (bytes > free_bytes(worker) && (lane->running || !evict_for(worker, bytes)))
        return FAULT_BUSY;
    if (!lane->running)
        lane->wait.since = clock_ns();
    *block = block_cache_add(blocks, &worker->target, use, bytes, fault);
    /* Other programs may have left too little of the card. */
    if (!*block && fault->code == FAULT_NO_MEMORY && blocks->idle) {
        block_cache_free_idle(blocks, &worker->target);
        *block = block_cache_add(blocks, &worker->target, use, bytes, fault);
    }
    if (!lane->running)
        lane->wait.since = 0;
    return *block ? 0 : fault->code;
}

static int room_for_spools(struct worker *worker, const struct slot *slot, struct fault *fault)
{
    struct gate *gate = slot->job->gate;
    if (!gate_spool_bytes(gate) || gate->memory)
        return 0;
    int code = room_for_block(worker, slot, BLOCK_SPOOLS, block_bytes_for(gate_spool_bytes(gate)),
                              &gate->block, fault);
    gate->memory = code ? NULL : gate->block->memory;
    return code;
}

static int room_for_memory(struct worker *worker, const struct slot *slot,
                           struct device_memory *memory, struct fault *fault)
{
    if (!memory || memory->address)
        return 0;
    int code = room_for_block(worker, slot, BLOCK_ARRAY, block_bytes_for(memory->bytes),
                              &memory->block, fault);
    if (!code)
        memory->address = memory->block->memory;
    return code;
}

/* A device array gets its memory from the job that clears it. */
static int room_for_array(struct worker *worker, const struct slot *slot, struct fault *fault)
{
    struct device_memory *memory =
        slot->recipe->device ? slot->recipe->device->output.memory : NULL;
    if (!memory || memory->address)
        return 0;
    int code = room_for_memory(worker, slot, memory, fault);
    slot->chunks[0].job->operands.output = memory->address;
    return code;
}

int room_for_chunk(struct worker *worker, struct slot *slot, struct fault *fault)
{
    int code = room_for_spools(worker, slot, fault);
    if (!code)
        code = room_for_array(worker, slot, fault);
    if (!code)
        code = room_for_memory(worker, slot, slot->job->operands.device_state, fault);
    return code || slot->action.kind != CHUNK_COMPUTE ? code : room_to_compute(worker, slot, fault);
}

bool room_is_spooled(const struct worker *worker, const struct job *job, const struct slot *slot)
{
    uint64_t room = excess(unkept_bytes(worker), own_bytes(slot->plan, job->recipe));
    return worker->blocks.used_bytes[BLOCK_SPOOLS] && !gate_spool_bytes(job->gate) &&
           lane_shape_for(&slot->route, slot->plan, room).depth == 0;
}

bool room_is_reserved(const struct worker *worker, const struct plan_key *key)
{
    uint64_t bytes = plan_bytes(worker->target.backend, key), unkept = unkept_bytes(worker);
    return bytes <= unkept + worker->blocks.used_bytes[BLOCK_SPOOLS] &&
           bytes + worker->plans.building.bytes > unkept;
}

int room_for_plan(struct worker *worker, const struct plan_key *key, bool was_short,
                  struct fault *fault)
{
    struct lane *lane = &worker->bulk;
    const struct plan_cache *plans = &worker->plans;
    uint64_t bytes = plan_bytes(worker->target.backend, key), unkept = unkept_bytes(worker);
    if (room_is_reserved(worker, key))
        return FAULT_BUSY;
    if (bytes > unkept)
        return room_refuse(bytes, unkept, worker->options.memory_budget, fault);
    if (bytes > free_bytes(worker) || was_short)
        block_cache_free_idle(&worker->blocks, &worker->target);
    uint64_t spare = unkept - bytes - plans->building.bytes;
    if (lane->capacity + worker->tables.bytes > spare || was_short) {
        /* A held chunk may wait for another build, and the express lane must not wait with it. */
        worker->is_draining |= !lane->is_holding;
        if (lane->running || lane->is_holding)
            return FAULT_BUSY;
        lane_free_memory(lane, &worker->target);
        table_cache_trim(&worker->tables, &worker->target, was_short ? 0 : spare, NULL);
    }
    bool is_oversized = bytes > plans->most_bytes;
    struct plan_bounds bounds = {
        .count = was_short ? 0 : plans->most_count - !is_oversized,
        .bytes = plans->most_bytes - (is_oversized ? 0 : bytes),
        .keeps_oversized = !is_oversized && !was_short,
        .device_bytes = unkept - bytes - lane->capacity - worker->tables.bytes,
    };
    return trim_plans(worker, bounds) ? 0 : FAULT_BUSY;
}
