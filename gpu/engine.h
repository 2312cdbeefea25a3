/* All that the daemon sees of the devices: it prepares specs, submits and cancels jobs, and reads
 * statistics. Calls are for one thread, the loop's, unless they say otherwise. */
#ifndef GPU_ENGINE_H
#define GPU_ENGINE_H

#include <stdio.h>

#include "protocol/cursor.h"
#include "protocol/residents.h"
#include "protocol/terms.h"
#include "protocol/view.h"

#define ENGINE_CLIENT_BYTES 256

struct engine;
struct device_memory; /* of a device array */
struct resident;      /* a filter, a window or a tuning, of which devices keep copies */
struct sequence;      /* jobs that run on one worker, in the order of their submission */
struct share;         /* a user or a session: what the devices' time is shared among */
struct submission;    /* holds one job at a time */

/* ---- Starting and stopping ---- */

struct engine_options {
    const char *backend;        /* "auto", a name or the path of a module */
    const char *const *devices; /* numbers, bus ids or UUIDs */
    unsigned device_count;      /* 0: all that can be opened */
    unsigned cpu_threads;
    uint64_t memory_budget; /* of each worker; 0: half of its device's */
    uint64_t slot_size, fuse_limit, pin_slice, plan_cache_count, plan_cache_bytes, poll_ns;
    void (*warn)(const char *message);
    /* Called from any thread when there is news to collect, or a device is lost. */
    void (*notify)(void *context);
    void *context;
};

/* The engine starts this program again as its helper, so main() must call this first. It returns
 * only in other processes. */
void engine_run_if_helper(int argc, char **argv);

int engine_start(const struct engine_options *options, struct engine **result, struct fault *fault);
/* No job may be unfinished. Accepts NULL. */
void engine_stop(struct engine *engine);

/* Before any client's job, and with none unfinished. Later workers move up by one. */
void engine_drop_worker(struct engine *engine, unsigned number);

/* 0, as at the start, builds plans in this process and with no limit. */
void engine_set_compile_timeout(struct engine *engine, uint64_t ms);

/* To be called now and then. Ends the helpers that have been idle for this long. */
void engine_tidy(struct engine *engine, uint64_t helper_idle_ms);

/* Without an engine: measures the devices' copy and memory rates, and prints them. */
int engine_probe(const struct engine_options *options, FILE *stream, struct fault *fault);

/* ---- Memory ---- */

/* From any thread. The range must not cross a multiple of pin_slice. */
int engine_pin(const struct engine *engine, void *memory, uint64_t bytes, struct fault *fault);
void engine_unpin(const struct engine *engine, void *memory);

/* The samples must be pinned before a job uses them. NULL when out of memory. */
struct resident *resident_create(char *samples, uint64_t bytes);
/* Once no job has it. The devices then drop their copies. Accepts NULL. */
void resident_destroy(struct engine *engine, struct resident *resident);

/* The most that device arrays can hold in all, and the worker that has least of them. */
uint64_t engine_array_room(const struct engine *engine);
unsigned engine_roomiest_worker(const struct engine *engine);

/* What an array of so many bytes takes of a device. */
uint64_t device_memory_bytes_for(uint64_t bytes);
/* NULL on failure. No other job may use it before that of engine_prepare_clearing() has succeeded.
 * All its jobs must be bound to the worker, and the later ones in one sequence. */
struct device_memory *device_memory_create(struct engine *engine, unsigned worker, uint64_t bytes,
                                           struct fault *fault);
/* Once no job has it. Accepts NULL. */
void device_memory_destroy(struct engine *engine, struct device_memory *memory);

/* ---- Preparing ---- */

/* A spec that was compiled and cut into chunks, for jobs to share. The rest of it is private. */
struct prepared {
    struct spec spec;
    struct layout layout;
    uint64_t open_row_bytes; /* that a job, or a whole stream, needs for partial results */
    /* The same in a device_memory, which needs no clearing. Its jobs must be bound to that worker.
     * At most one of the two is not 0. */
    uint64_t device_state_bytes;
    bool is_stream;
    bool is_program; /* it is small enough to need no launch */
};

/* Each gives one reference, or NULL: with FAULT_TOO_LARGE if a job of it could not fit even alone.
 * The spec is resolved. */
struct prepared *engine_prepare(const struct engine *engine, const struct spec *spec,
                                const struct layout *layout, struct fault *fault);
struct prepared *engine_prepare_stream(const struct engine *engine, const struct spec *spec,
                                       const struct layout *layout, struct fault *fault);
struct prepared *engine_prepare_piece(const struct engine *engine, struct prepared *stream,
                                      uint64_t count, const struct advance *advance,
                                      struct fault *fault);

/* Without `memory`, the operand is on the host or there is none. The view is within its array. */
struct device_view {
    struct device_memory *memory;
    struct view view;
};

struct device_views {
    struct device_view input, output, filter;
};

struct expression_order {
    const struct expression *expression;
    struct device_view arrays[EXPRESSION_MOST_OPERANDS], output; /* those that it reads */
    uint32_t reduce, axis_count;
    int32_t axes[SPEC_MAX_RANK];
};

/* The same for jobs on device arrays, which must outlast them. The layout that each gives counts
 * only the bytes on the host, and a job's order needs only those operands. The views of a spec or
 * a copy must have the right dtypes and shapes. */
struct prepared *engine_prepare_on_device(const struct engine *engine, const struct spec *spec,
                                          const struct layout *layout,
                                          const struct device_views *views, struct fault *fault);
struct prepared *engine_prepare_copy(const struct engine *engine, const struct device_views *views,
                                     struct fault *fault);
struct prepared *engine_prepare_clearing(const struct engine *engine, struct device_memory *memory,
                                         struct fault *fault);
struct prepared *engine_prepare_expression(const struct engine *engine,
                                           const struct expression_order *order,
                                           struct fault *fault);

struct prepared *prepared_hold(struct prepared *prepared);
void prepared_release(struct prepared *prepared); /* accepts NULL */

/* ---- Jobs ---- */

/* These three give NULL when out of memory, and are destroyed once they have no job. Each destroy
 * accepts NULL. A share's `user` is NULL for a user's own. */
struct share *share_create(struct engine *engine, struct share *user, uint64_t user_id);
struct sequence *sequence_create(void);
struct submission *submission_create(void);
void share_destroy(struct share *share);
void sequence_destroy(struct sequence *sequence);
void submission_destroy(struct submission *submission);

/* Before its first job. */
void sequence_bind(struct sequence *sequence, unsigned worker);

/* Names a share's client in engine_oldest_wait(). */
void share_set_client(struct engine *engine, struct share *share, const char *client);

enum priority { PRIORITY_NORMAL, PRIORITY_HIGH, PRIORITY_LOW, PRIORITY_COUNT };

struct job_times {
    uint64_t queue_ns, plan_ns, upload_ns, compute_ns, download_ns;
};

/* What it points to lasts until the submission is used again. */
struct job_news {
    bool is_done;
    /* Before that: bytes from the start of a wrapped input that were read, and of the output that
     * are final. */
    uint64_t input_consumed, output_ready;
    const struct fault *fault; /* NULL: success */
    const struct job_times *times;
    int worker;            /* the last to run a chunk of it; negative if none did */
    uint64_t submitted_at; /* on clock_ns() */
};

/* Gets a job's news from engine_collect(): is_done exactly once, and nothing after that. */
struct job_sink {
    void (*on_news)(struct job_sink *sink, const struct job_news *news);
};

/* Where a job's arrays lie. All are pinned. */
struct operands {
    char *input, *output;
    /* Unless it is 0, byte i of that operand lies at i % wrap, and passes through a spool on the
     * device. Such a job reports its progress, and needs engine_reserve(). */
    uint64_t input_wrap, output_wrap;
    char *carry; /* what a stream kept of earlier pieces, its planes `carry_pitch` samples apart */
    uint64_t carry_pitch;
    char *open_row;                     /* NULL if open_row_bytes is 0 */
    struct device_memory *device_state; /* NULL if device_state_bytes is 0 */
    struct resident *residents[RESIDENT_ROLES];
};

static inline bool operands_are_wrapped(const struct operands *operands)
{
    return operands->input_wrap || operands->output_wrap;
}

#define ENGINE_MOST_SOURCES 32
#define SOURCE_DEPTH 32 /* the most jobs of one source that are fetched and not yet published */

struct source_job {
    uint64_t id;
    char *input, *output;
};

/* Gives jobs that differ only in their input and output. One worker polls it, and makes these calls
 * on its own thread. The order is done once the source is over, idle for the poll time or a second
 * old, and its jobs have ended. Cancelling has an effect only before a worker polls it. */
struct job_source {
    /* Returns how many it gave. */
    unsigned (*fetch)(struct job_source *source, struct source_job *jobs, unsigned room,
                      bool *is_over);
    /* `fault` is NULL on success. After a fault, no more are fetched. */
    void (*end)(struct job_source *source, uint64_t id, uint64_t took_ns,
                const struct fault *fault);
    /* Soon after any run of `end`. */
    void (*publish)(struct job_source *source, int worker);
};

/* All that it points to must last until the job is done. */
struct job_order {
    const struct prepared *prepared;
    struct job_sink *sink;
    struct share *share;
    struct sequence *sequence; /* or NULL */
    struct job_source *source; /* or NULL. Only for a program that has no open row. */
    struct operands operands;
    uint64_t deadline; /* on clock_ns(), by which it must have started; 0 for none */
    enum priority priority;
    bool is_timed, reports_progress;
    bool is_skipped; /* it ends at once, having done nothing */
    bool is_gated;   /* its input is still arriving, as a wrapped one always is */
    /* For testing a device: only this worker may run it, and perhaps not in these lanes. */
    bool is_bound, avoids_express, avoids_fusing;
    unsigned worker;
};

/* Sets device memory aside for an order with a wrapped operand, of which it reads `prepared`,
 * `share` and the wraps. FAULT_BUSY, here or as its outcome, if it must come without them. The
 * memory is given back when the job is done, or by engine_unreserve() if it is never submitted. */
int engine_reserve(struct engine *engine, struct submission *submission,
                   const struct job_order *order, struct fault *fault);
void engine_unreserve(struct engine *engine, struct submission *submission);

/* Workers see submitted jobs after the next flush, which takes their lock once for all. */
void engine_submit(struct engine *engine, struct submission *submission,
                   const struct job_order *order);
void engine_flush(struct engine *engine);

/* For a job that is gated or wrapped, and not yet done: the bytes of its input that have arrived,
 * and of a wrapped output that the client has taken. Chunks wait for these, and hold no slot
 * meanwhile. A job can end before the arrival of input that it does not read. */
void engine_advance(struct engine *engine, struct submission *submission, uint64_t arrived,
                    uint64_t taken);

/* Has every worker build the plans and reserve the memory that the order's `prepared` needs. Of the
 * rest, only `sink` and `share` count. A `keep` other than 0 builds them for any number of rows,
 * and keeps them from eviction under that mark. */
int engine_warm(struct engine *engine, struct submission *submission, const struct job_order *order,
                unsigned keep, struct fault *fault);

/* Lets the plans that were kept under earlier marks be evicted. */
void engine_keep_only(struct engine *engine, unsigned keep);

/* Fails the job with `reason`, unless it is too late. Its news still comes. */
void engine_cancel(struct engine *engine, struct submission *submission,
                   const struct fault *reason);

/* Gives the sinks as much of the news as suits one turn of the loop. True if there may be more. */
bool engine_collect(struct engine *engine);

/* ---- Watching ---- */

struct engine_stats {
    const char *backend;
    unsigned worker_count;
    uint64_t unfinished_jobs, helper_starts, helper_plans;
    bool is_planning;
};
struct engine_stats engine_stats(const struct engine *engine);

/* The texts last as long as the engine. */
struct worker_stats {
    unsigned number, device_index;
    const char *name, *bus_id, *uuid; /* the last two are empty for the CPU */
    struct {
        uint64_t total, budget, used, allocations;
    } memory;
    struct {
        uint64_t count, kept, bytes, hits, misses, evictions;
    } plans;
    struct {
        uint64_t count, bytes, uploads;
    } residents;
    uint64_t waited_ns; /* for its oldest chunk; 0 if it has none */
    uint64_t chunks, merged_jobs, fused_jobs, uploaded_bytes, downloaded_bytes, upload_ns,
        download_ns;
};
struct worker_stats engine_worker_stats(const struct engine *engine, unsigned number);

/* Whose work something is. `client` is empty for the daemon's own. */
struct origin {
    char client[ENGINE_CLIENT_BYTES];
    struct spec spec;
};

/* The chunk or plan that is nearest to counting as hung. `since` is 0 if nothing is waited for. */
struct engine_wait {
    uint64_t since;
    uint64_t patience_ms; /* that its size earns it beyond hang_timeout */
    unsigned device_index;
    bool is_planning, has_origin;
    struct origin origin;
};
struct engine_wait engine_oldest_wait(struct engine *engine);

/* FAULT_DEVICE_LOST once a device has failed for good. Its jobs then never finish. */
int engine_health(const struct engine *engine, struct fault *fault);

#endif
