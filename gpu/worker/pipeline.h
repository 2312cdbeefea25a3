/* Queues a chunk's upload, compute and download on a device. */
#ifndef GPU_WORKER_PIPELINE_H
#define GPU_WORKER_PIPELINE_H

#include "gpu/plans/planner.h"
#include "gpu/worker/table_cache.h"

enum mark {
    MARK_UPLOAD_START,
    MARK_UPLOAD_END,
    MARK_COMPUTE_START,
    MARK_COMPUTE_END,
    MARK_DOWNLOAD_START,
    MARK_DOWNLOAD_END,
    MARK_UNTIMED_END, /* cheaper, for a direct chunk that nobody times */
    MARK_COUNT
};

#define SLOT_MOST_CHUNKS 256

/* A chunk on its way through the device, or several small jobs that have merged. */
struct slot {
    struct chunk chunks[SLOT_MOST_CHUNKS];
    size_t chunk_count;
    struct move *moves; /* pinned: to gather a batch's jobs, then to scatter them */
    bool is_timed;
    const struct job *job; /* the first */
    const struct recipe *recipe;
    struct part part;
    struct action action;
    struct plan *plan; /* NULL if the chain needs none */
    struct table *tables[RESIDENT_ROLES];
    struct route route;
    struct device_event *marks[MARK_COUNT];
    enum mark last_mark;
    struct fault fault; /* why part of its work could not be queued */
};

int slot_open(struct slot *slot, enum backlog lane, const struct target *target,
              struct fault *fault);
void slot_close(struct slot *slot, const struct target *target);

/* Whether the chain is small and plain enough to run straight on mapped host memory. */
bool pipeline_suits_express(const struct recipe *recipe);

/* Whether every chunk of the job could use both its operands where they lie. */
bool pipeline_can_address(const struct job *job);

/* Chooses for each operand. Only the express lane and the host use host memory where it lies. */
struct route pipeline_route(const struct target *target, enum backlog lane, const struct job *job,
                            struct part part, const struct plan *plan);

/* `memory` is the slot's own; `scratch`, with the plan's work area after it, is the lane's. */
void pipeline_launch(const struct target *target, enum backlog lane, struct slot *slot,
                     char *memory, char *scratch);

/* For a slot whose last mark has happened. */
struct job_times pipeline_times(const struct target *target, const struct slot *slot);

#endif
