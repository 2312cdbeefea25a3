#include "gpu/worker/worker.h"

#include <inttypes.h>
#include <sys/prctl.h>

#include "gpu/chain/extent.h"
#include "gpu/queue/dispatch.h"
#include "gpu/queue/gate.h"
#include "gpu/worker/merge.h"
#include "gpu/worker/room.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "protocol/thread.h"

#define BUDGET_PER_SMALL_JOBS 32
#define MOST_EXPRESS_BYTES (32 * MIB)
#define SHORTEST_NAP_NS (20 * NS_PER_US)
#define LONGEST_NAP_NS NS_PER_MS

static void end_chunk(struct worker *worker, struct slot *slot, const struct job_times *times)
{
    if (slot->fault.code == FAULT_DEVICE_LOST) {
        worker_lose(worker, &slot->fault);
        return;
    }
    if (slot->plan)
        plan_cache_unuse(slot->plan);
    struct chunk *chunks[SLOT_MOST_CHUNKS];
    for (size_t i = 0; i < slot->chunk_count; i++)
        chunks[i] = &slot->chunks[i];
    dispatch_finish(worker->scheduler, chunks, slot->chunk_count, times,
                    slot->fault.code ? &slot->fault : NULL);
}

static void count_chunk(struct worker *worker, const struct slot *slot,
                        const struct job_times *times)
{
    const struct job *job = slot->job;
    if (job->is_warmup || slot->fault.code)
        return;
    const struct chain *chain = &job->recipe->chain;
    enum chunk_kind kind = slot->action.kind;
    worker->upload_ns += times->upload_ns;
    worker->download_ns += times->download_ns;
    if (kind != CHUNK_COMPUTE) {
        *(kind == CHUNK_FILL ? &worker->uploaded_bytes : &worker->downloaded_bytes) +=
            slot->action.bytes;
        return;
    }
    worker->chunks++;
    if (route_uploads(&slot->route) && !job->operands.input_wrap) {
        struct extent input = extent_of(chain, &chain->input, slot->part);
        worker->uploaded_bytes += extent_bytes(&input);
    }
    if (route_downloads(&slot->route) && !job->operands.output_wrap) {
        struct extent output = extent_of(chain, &chain->output, slot->part);
        worker->downloaded_bytes += extent_bytes(&output);
    }
}

static bool retire(struct worker *worker, struct lane *lane)
{
    const struct target *target = &worker->target;
    struct slot *slot = lane_oldest_slot(lane);
    if (!slot || target->backend->event_query(target->device, slot->marks[slot->last_mark],
                                              &slot->fault) == FAULT_BUSY)
        return false;
    struct job_times times = pipeline_times(target, slot);
    count_chunk(worker, slot, &times);
    lane_retire(lane);
    end_chunk(worker, slot, &times);
    return true;
}

struct offer {
    struct worker *worker;
    struct lane *lane;
    struct slot *slot;
};

static enum verdict judge(void *context, const struct job *job)
{
    struct offer *offer = context;
    struct worker *worker = offer->worker;
    struct slot *slot = offer->slot;
    slot->plan = NULL;
    if (job->next.planes == 0)
        return VERDICT_TAKE; /* only draining is left */
    slot->plan = plan_cache_find(&worker->plans, &job->recipe->cut.plan);
    if (!slot->plan && plan_is_needed(&job->recipe->cut.plan))
        return VERDICT_NEEDS_PLAN;
    slot->route = pipeline_route(&worker->target, offer->lane->backlog, job, job->next, slot->plan);
    if (offer->lane == &worker->express &&
        lane_shape_for(&slot->route, slot->plan, worker->express.capacity).depth == 0)
        return VERDICT_NEEDS_BULK;
    if (offer->lane == &worker->bulk && room_is_spooled(worker, job, slot))
        return VERDICT_NEEDS_MEMORY;
    if (slot->plan && !job->has_started && job->parked_by == ANY_WORKER)
        worker->plans.hits++;
    return VERDICT_TAKE;
}

static bool take(struct worker *worker, struct lane *lane, struct slot *slot)
{
    struct offer offer = { worker, lane, slot };
    if (!dispatch_take(worker->scheduler, worker->number, lane->backlog, judge, &offer,
                       &(struct chunk *){ slot->chunks }, 1))
        return false;
    slot->chunk_count = 1;
    slot->job = slot->chunks[0].job;
    slot->recipe = slot->job->recipe;
    slot->part = slot->chunks[0].part;
    slot->action = slot->chunks[0].action;
    slot->is_timed = slot->job->is_timed;
    if (slot->plan)
        plan_cache_use(&worker->plans, slot->plan, slot->job->keep);
    if (lane == &worker->express)
        merge_batch(worker, slot);
    return true;
}

static int prepare(struct worker *worker, const struct lane *lane, struct slot *slot)
{
    const struct gate *gate = slot->job->gate;
    if (gate && gate->failure.code) {
        slot->fault = gate->failure;
        return slot->fault.code;
    }
    return lane == &worker->bulk ? room_for_chunk(worker, slot, &slot->fault) : 0;
}

static bool fill(struct worker *worker, struct lane *lane, bool may_take)
{
    struct slot *slot = lane_free_slot(lane);
    if (!slot || !(lane->is_holding || (may_take && take(worker, lane, slot))))
        return false;
    /* Making room can hang in the driver too. */
    if (!lane->running)
        lane->wait.job = slot->job;
    int code = prepare(worker, lane, slot);
    if (code && !lane->running)
        lane->wait.job = NULL;
    lane->is_holding = code == FAULT_BUSY;
    if (code == FAULT_BUSY)
        return false;
    if (code == 0)
        lane_launch(lane, &worker->target);
    if (slot->fault.code && slot->job->gate)
        slot->job->gate->failure = slot->fault;
    if (code)
        end_chunk(worker, slot, &(struct job_times){ 0 });
    return true;
}

/* One round of everything that can be done without waiting. */
static bool step(struct worker *worker)
{
    bool may_take = !worker->is_draining;
    worker->is_draining = false;
    if (block_cache_collect(&worker->blocks)) {
        dispatch_memory_freed(worker->scheduler);
        worker->building.is_stale = true;
    }
    bool progress = fused_lane_retire(&worker->fused);
    progress |= retire(worker, &worker->express);
    progress |= retire(worker, &worker->bulk);
    /* A new plan gets a chance to be used before the next one can evict it. */
    bool has_new_plan = building_collect(worker);
    progress |= sources_poll(&worker->sources, may_take);
    /* A source holds its plan until the jobs that it gave have run. */
    progress |= (may_take || worker->sources.polled) && fused_lane_fill(&worker->fused);
    struct fault loss;
    if (fused_lane_tend(&worker->fused, &progress, &loss))
        worker_lose(worker, &loss);
    progress |= fill(worker, &worker->express, may_take && !merge_is_gathering(&worker->express));
    /* On the host a bulk chunk runs inside its launch, so finished small jobs must leave first. */
    if (worker->target.info.is_host)
        progress |= retire(worker, &worker->express);
    progress |= fill(worker, &worker->bulk, may_take);
    progress |= has_new_plan || building_order(worker);
    progress = progress || block_cache_trim(&worker->blocks, &worker->target);
    return progress || (!may_take && !worker->is_draining);
}

/* A blocking event would hide new jobs, so the worker polls: briefly without rest, then with naps
 * that grow with the wait. Three slots hide a nap from the link. */
static void rest(struct worker *worker, uint64_t seen, uint64_t waited_ns)
{
    if (waited_ns < worker->scheduler->poll_ns)
        return;
    if (!worker->bulk.running && !worker->express.running && fused_lane_is_idle(&worker->fused) &&
        !worker->sources.polled) {
        worker->waiting_since = 0;
        /* A plan that exceeds the cache by itself stays only while there is work. */
        plan_cache_trim_to_limits(&worker->plans, false);
        if (!worker->bulk.is_holding)
            table_cache_trim(&worker->tables, &worker->target, UINT64_MAX, NULL);
        scheduler_wait(worker->scheduler, seen, worker->building.count ? BUILDING_REVIEW_NS : 0);
    } else {
        scheduler_wait(worker->scheduler, seen,
                       smaller(larger(waited_ns / 8, SHORTEST_NAP_NS), LONGEST_NAP_NS));
    }
}

static void *run(void *context)
{
    struct worker *worker = context;
    prctl(PR_SET_TIMERSLACK, NS_PER_US);
    worker->target.backend->attach(worker->target.device);
    for (;;) {
        uint64_t seen = worker->scheduler->changes;
        if (worker->is_stopping || worker->is_lost)
            return NULL;
        if (!worker->waiting_since)
            worker->waiting_since = clock_ns();
        if (step(worker))
            worker->waiting_since = clock_ns();
        else
            rest(worker, seen, clock_ns() - worker->waiting_since);
    }
}

static int settle_budget(struct worker *worker, struct fault *fault)
{
    uint64_t *budget = &worker->options.memory_budget, total = worker->target.info.memory_bytes;
    if (*budget == 0)
        *budget = total / 2;
    if (*budget > total)
        return fault_set(fault, FAULT_INVALID,
                         "memory_budget: %" PRIu64 " is more than the %" PRIu64
                         " bytes of device %u",
                         *budget, total, worker->device_index);
    uint64_t for_small_jobs = *budget / BUDGET_PER_SMALL_JOBS;
    uint64_t express = power_of_two_below(smaller(for_small_jobs, MOST_EXPRESS_BYTES));
    struct fused_lane *fused = &worker->fused;
    fused->target = &worker->target;
    fused->scheduler = worker->scheduler;
    fused->plans = &worker->plans;
    fused->sources = &worker->sources;
    fused->worker = &worker->number;
    if (lane_reshape(&worker->express, &worker->target,
                     (struct lane_shape){ .scratch_bytes = express, .depth = LANE_SLOTS }, fault) ||
        fused_lane_open(fused, worker->options.fuses ? for_small_jobs - express : 0, fault))
        return fault->code;
    worker->bulk_budget = *budget - express - fused_lane_bytes(fused);
    return 0;
}

int worker_start(struct worker *worker, struct fault *fault)
{
    struct target *target = &worker->target;
    TAILQ_INIT(&worker->tables.recent);
    worker->sources.scheduler = worker->scheduler;
    worker->sources.plans = &worker->plans;
    worker->sources.worker = &worker->number;
    target->pin_slice = worker->options.pin_slice;
    if (target->backend->open(worker->device_index, &target->device, &target->info, fault) ||
        lane_open(&worker->bulk, BACKLOG_BULK, target, fault) ||
        lane_open(&worker->express, BACKLOG_EXPRESS, target, fault) || settle_budget(worker, fault))
        return fault->code;
    worker->plans.planner = (struct planner){ .backend = target->backend,
                                              .device = target->device,
                                              .device_index = worker->device_index,
                                              .scheduler = worker->scheduler,
                                              .compiler = worker->compiler };
    worker->plans.most_count = worker->options.plan_cache_count;
    worker->plans.most_bytes = worker->options.plan_cache_bytes;
    worker->has_planner = true;
    if (plan_cache_start(&worker->plans, fault) ||
        thread_start(&worker->thread, "fftd-worker", run, worker, fault))
        return fault->code;
    worker->has_thread = true;
    return 0;
}

void worker_halt(struct worker *worker)
{
    if (!worker->has_thread)
        return;
    worker->is_stopping = true;
    scheduler_wake(worker->scheduler);
    pthread_join(worker->thread, NULL);
    worker->has_thread = false;
}

void worker_stop(struct worker *worker)
{
    worker_halt(worker);
    if (worker->has_planner)
        plan_cache_stop(&worker->plans);
    if (worker->target.device) {
        table_cache_trim(&worker->tables, &worker->target, 0, NULL);
        block_cache_collect(&worker->blocks);
        block_cache_free_idle(&worker->blocks, &worker->target);
        fused_lane_close(&worker->fused);
        lane_close(&worker->bulk, &worker->target);
        lane_close(&worker->express, &worker->target);
        worker->target.backend->close(worker->target.device);
    }
}
