/* Reading the workers' state from the loop's thread. */
#include "gpu/engine/internals.h"
#include "gpu/worker/patience.h"
#include "gpu/worker/room.h"
#include "protocol/common/sizes.h"

struct engine_stats engine_stats(const struct engine *engine)
{
    struct engine_stats stats = { .backend = engine->backend->name,
                                  .worker_count = engine->worker_count,
                                  .unfinished_jobs = engine->scheduler.unfinished,
                                  .helper_starts = engine->compiler.starts,
                                  .helper_plans = engine->compiler.requests };
    for (unsigned i = 0; i < engine->worker_count; i++)
        stats.is_planning |= engine->workers[i]->plans.planner.builds > 0;
    return stats;
}

static uint64_t waited_ns(const struct lane_wait *wait)
{
    uint64_t since = wait->since;
    return since ? excess(clock_ns(), since) : 0;
}

struct worker_stats engine_worker_stats(const struct engine *engine, unsigned number)
{
    const struct worker *worker = engine->workers[number];
    const struct plan_cache *plans = &worker->plans;
    uint64_t fused_jobs = worker->fused.jobs;
    return (struct worker_stats){
        .number = number,
        .device_index = worker->device_index,
        .name = worker->target.info.name,
        .bus_id = worker->identity.bus_id,
        .uuid = worker->identity.uuid,
        .memory = { .total = worker->target.info.memory_bytes,
                    .budget = worker->options.memory_budget,
                    .used = worker->express.capacity + fused_lane_bytes(&worker->fused) +
                            room_used(worker),
                    .allocations = worker->bulk.allocations + worker->express.allocations },
        .plans = { .count = plans->cached.count,
                   .kept = plans->kept.count,
                   .bytes = plans->cached.bytes,
                   .hits = plans->hits,
                   .misses = plans->misses,
                   .evictions = plans->evictions },
        .residents = { .count = worker->tables.count,
                       .bytes = worker->tables.bytes,
                       .uploads = worker->tables.uploads },
        .waited_ns = larger(larger(waited_ns(&worker->bulk.wait), waited_ns(&worker->express.wait)),
                            waited_ns(&worker->fused.wait)),
        .chunks = worker->chunks + fused_jobs,
        .fused_jobs = fused_jobs,
        .merged_jobs = worker->merged_jobs,
        .uploaded_bytes = worker->uploaded_bytes,
        .downloaded_bytes = worker->downloaded_bytes,
        .upload_ns = worker->upload_ns,
        .download_ns = worker->download_ns,
    };
}

static uint64_t due_at(const struct engine_wait *wait)
{
    return wait->since + wait->patience_ms * NS_PER_MS;
}

static void keep_nearer(struct engine_wait *nearest, const struct engine_wait *wait)
{
    if (wait->since && (!nearest->since || due_at(wait) < due_at(nearest)))
        *nearest = *wait;
}

static void consider_lane(struct engine_wait *nearest, const struct worker *worker,
                          const struct lane_wait *lane)
{
    struct engine_wait wait = { .since = lane->since, .device_index = worker->device_index };
    const struct job *job = lane->job;
    if (job) {
        wait.patience_ms =
            patience_for_chunk_ms(job->recipe->cut.cost, worker->target.info.is_host);
        wait.has_origin = true;
        job_get_origin(job, &wait.origin);
    }
    keep_nearer(nearest, &wait);
}

static void consider_planner(struct engine_wait *nearest, struct planner *planner)
{
    pthread_mutex_lock(&planner->lock);
    for (unsigned i = 0; i < planner->thread_count; i++) {
        const struct plan *plan = planner->threads[i].plan;
        if (plan)
            keep_nearer(nearest,
                        &(struct engine_wait){ .since = planner->threads[i].in_driver_since,
                                               .patience_ms = patience_for_plan_ms(plan->bytes),
                                               .device_index = planner->device_index,
                                               .is_planning = true,
                                               .has_origin = true,
                                               .origin = plan->origin });
    }
    pthread_mutex_unlock(&planner->lock);
}

struct engine_wait engine_oldest_wait(struct engine *engine)
{
    struct engine_wait nearest = { 0 };
    for (unsigned i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        consider_lane(&nearest, worker, &worker->bulk.wait);
        consider_lane(&nearest, worker, &worker->express.wait);
        consider_lane(&nearest, worker, &worker->fused.wait);
        /* On the host no driver can hang, and a small plan may wait long for FFTW's one planner. */
        if (!worker->target.info.is_host)
            consider_planner(&nearest, &worker->plans.planner);
    }
    return nearest;
}

int engine_health(const struct engine *engine, struct fault *fault)
{
    for (unsigned i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (worker->is_lost)
            return fault_set(fault, FAULT_DEVICE_LOST, "device %u is lost: %s",
                             worker->device_index, worker->loss.message);
    }
    return 0;
}
