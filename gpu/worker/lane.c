#include "gpu/worker/lane.h"

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

int lane_open(struct lane *lane, enum backlog backlog, const struct target *target,
              struct fault *fault)
{
    lane->backlog = backlog;
    lane->shape.depth = LANE_SLOTS;
    for (int i = 0; i < LANE_SLOTS; i++)
        if (slot_open(&lane->slots[i], backlog, target, fault))
            return fault->code;
    return 0;
}

void lane_close(struct lane *lane, const struct target *target)
{
    lane_free_memory(lane, target);
    for (int i = 0; i < LANE_SLOTS; i++)
        slot_close(&lane->slots[i], target);
}

struct slot *lane_free_slot(struct lane *lane)
{
    if (lane->running >= lane->shape.depth)
        return NULL;
    return &lane->slots[(lane->oldest + lane->running) % LANE_SLOTS];
}

void lane_launch(struct lane *lane, const struct target *target)
{
    /* A chunk may need no device memory, but C forbids adding even 0 to NULL. */
    static char nothing;
    char *memory = lane->memory ? lane->memory : &nothing;
    uint64_t place = lane->shape.scratch_bytes + lane->next_place * lane->shape.slot_bytes;
    if (!lane->running)
        lane->wait.since = clock_ns();
    pipeline_launch(target, lane->backlog, lane_free_slot(lane), memory + place, memory);
    lane->next_place = (lane->next_place + 1) % lane->shape.depth;
    lane->running++;
}

struct slot *lane_oldest_slot(struct lane *lane)
{
    return lane->running ? &lane->slots[lane->oldest] : NULL;
}

void lane_retire(struct lane *lane)
{
    lane->oldest = (lane->oldest + 1) % LANE_SLOTS;
    lane->wait.since = --lane->running ? clock_ns() : 0;
    lane->wait.job = lane->running ? lane->slots[lane->oldest].job : NULL;
}

uint64_t lane_shape_bytes(struct lane_shape shape)
{
    return shape.scratch_bytes + shape.depth * shape.slot_bytes;
}

struct lane_shape lane_shape_for(const struct route *route, const struct plan *plan, uint64_t room)
{
    uint64_t work_bytes = plan ? round_up(plan->work_bytes, DEVICE_ALIGNMENT) : 0;
    struct lane_shape shape = { route_slot_bytes(route), route_scratch_bytes(route) + work_bytes,
                                LANE_SLOTS };
    while (shape.depth > 0 && lane_shape_bytes(shape) > room)
        shape.depth--;
    return shape;
}

bool lane_has_shape(const struct lane *lane, struct lane_shape need)
{
    return need.slot_bytes <= lane->shape.slot_bytes &&
           need.scratch_bytes <= lane->shape.scratch_bytes && need.depth <= lane->shape.depth;
}

struct lane_shape lane_grown_shape(const struct lane *lane, struct lane_shape need, uint64_t room)
{
    struct lane_shape both = { larger(need.slot_bytes, lane->shape.slot_bytes),
                               larger(need.scratch_bytes, lane->shape.scratch_bytes), LANE_SLOTS };
    return lane_shape_bytes(both) <= room ? both : need;
}

int lane_reshape(struct lane *lane, const struct target *target, struct lane_shape shape,
                 struct fault *fault)
{
    uint64_t bytes = lane_shape_bytes(shape);
    if (bytes > lane->capacity) {
        void *memory;
        lane_free_memory(lane, target);
        lane->wait.since = clock_ns();
        int code = target->backend->allocate(target->device, bytes, &memory, fault);
        lane->wait.since = 0;
        if (code)
            return code;
        lane->memory = memory;
        lane->capacity = bytes;
        lane->allocations++;
    }
    lane->shape = shape;
    lane->next_place = 0;
    return 0;
}

void lane_free_memory(struct lane *lane, const struct target *target)
{
    lane->wait.since = clock_ns();
    if (lane->memory)
        target->backend->release(target->device, lane->memory);
    lane->wait.since = 0;
    lane->memory = NULL;
    lane->capacity = 0;
    lane->shape = (struct lane_shape){ .depth = LANE_SLOTS };
    lane->next_place = 0;
}
