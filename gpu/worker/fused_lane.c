#include "gpu/worker/fused_lane.h"

#include <sched.h>

#include "gpu/queue/dispatch.h"
#include "gpu/worker/recorder.h"
#include "protocol/common/clock.h"

#define KERNEL_LIFETIME_NS NS_PER_MS
#define LEAST_BLOCKS 2
/* The jobs that are taken at a time, so that the first do not wait long for the last. */
#define MOST_TAKEN 32

int fused_lane_open(struct fused_lane *lane, uint64_t room, struct fault *fault)
{
    const struct target *target = lane->target;
    uint64_t count =
        smaller(smaller(target->info.most_programs, FUSED_MOST_JOBS), room / PROGRAM_BYTES);
    TAILQ_INIT(&lane->running);
    if (count == 0)
        return 0;
    void *memory;
    if (target->backend->allocate(target->device, count * PROGRAM_BYTES, &memory, fault))
        return fault->code;
    lane->memory = memory;
    lane->count = (unsigned)count;
    for (int is_double = 0; is_double < 2; is_double++)
        if (target->backend->event_create(target->device, false, &lane->kernels[is_double].end,
                                          fault))
            return fault->code;
    lane->mailboxes = target_map(target, count * sizeof *lane->mailboxes, fault);
    return lane->mailboxes ? 0 : fault->code;
}

static void set_closed(struct fused_lane *lane, bool is_double, bool is_closed)
{
    struct persistent_kernel *kernel = &lane->kernels[is_double];
    for (unsigned i = 0; i < kernel->blocks; i++)
        __atomic_store_n(&lane->mailboxes[i].doorbells[is_double].words[DOORBELL_IS_CLOSED],
                         is_closed, __ATOMIC_RELAXED);
    kernel->state = is_closed ? KERNEL_CLOSING : KERNEL_OPEN;
}

void fused_lane_close(struct fused_lane *lane)
{
    const struct target *target = lane->target;
    for (int is_double = 0; is_double < 2; is_double++) {
        const struct persistent_kernel *kernel = &lane->kernels[is_double];
        struct fault unused;
        if (kernel->state == KERNEL_OPEN)
            set_closed(lane, is_double, true);
        while (kernel->state == KERNEL_CLOSING &&
               target->backend->event_query(target->device, kernel->end, &unused) == FAULT_BUSY)
            sched_yield();
        if (kernel->end)
            target->backend->event_destroy(target->device, kernel->end);
    }
    if (!lane->count)
        return;
    target_unmap(target, lane->mailboxes, lane->count * sizeof *lane->mailboxes);
    target->backend->release(target->device, lane->memory);
}

static unsigned place_of(const struct fused_lane *lane, const struct posting *posting)
{
    return (unsigned)(posting - lane->postings);
}

static void set_doorbell(struct doorbell *doorbell, const uint64_t words[DOORBELL_JOB_WORDS])
{
    for (int word = 0; word < DOORBELL_JOB_WORDS; word++)
        __atomic_store_n(&doorbell->words[word], words[word], __ATOMIC_RELEASE);
}

static bool is_cleared(const struct doorbell *doorbell)
{
    for (int word = 0; word < DOORBELL_JOB_WORDS; word++)
        if (__atomic_load_n(&doorbell->words[word], __ATOMIC_ACQUIRE))
            return false;
    return true;
}

static uint64_t busy_places(const struct fused_lane *lane)
{
    return lane->kernels[0].busy | lane->kernels[1].busy;
}

static void note_oldest(struct fused_lane *lane)
{
    const struct posting *oldest = TAILQ_FIRST(&lane->running);
    atomic_store_explicit(&lane->wait.since, oldest ? oldest->posted_at : 0, memory_order_release);
    atomic_store_explicit(&lane->wait.job, oldest ? oldest->chunk.job : NULL, memory_order_release);
}

/* The free mailboxes, lowest first, and how many of them have got a job. */
struct vacancies {
    struct plan_cache *plans;
    struct posting *postings[MOST_TAKEN];
    size_t taken;
};

static enum verdict judge(void *context, const struct job *job)
{
    struct vacancies *vacancies = context;
    struct posting *posting = vacancies->postings[vacancies->taken];
    if (!plan_cache_use_if_needed(vacancies->plans, &job->recipe->cut.plan, &posting->plan))
        return VERDICT_NEEDS_PLAN;
    vacancies->taken++;
    return VERDICT_TAKE;
}

/* Records the job's program, unless the mailbox has it. Returns the doorbell's word for it. */
static uint64_t provide_program(struct fused_lane *lane, struct posting *posting)
{
    const struct job *job = posting->chunk.job;
    const void *window = posting->plan ? posting->plan->window : NULL;
    bool can_repeat = recorder_can_repeat(job);
    if (can_repeat && posting->commands && posting->window == window &&
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a false "no" only costs time */
        memcmp(&posting->spec, job->recipe->spec, sizeof posting->spec) == 0)
        return posting->commands | DOORBELL_REPEATS;
    unsigned place = place_of(lane, posting);
    uint32_t commands =
        recorder_record(job, window, lane->memory + place * PROGRAM_BYTES, &lane->mailboxes[place]);
    posting->commands = can_repeat ? commands : 0;
    posting->window = window;
    if (can_repeat)
        memcpy(&posting->spec, job->recipe->spec, sizeof posting->spec);
    return commands;
}

static void ring(struct fused_lane *lane, unsigned place)
{
    const struct posting *posting = &lane->postings[place];
    set_doorbell(&lane->mailboxes[place].doorbells[posting->is_double], posting->words);
}

static void post(struct fused_lane *lane, struct posting *posting, uint64_t now, uint64_t mappings)
{
    struct job *job = posting->chunk.job;
    unsigned place = place_of(lane, posting);
    if (job->source)
        posting->fetched = sources_start(lane->sources, job);
    posting->is_double = job->recipe->chain.fft.is_double;
    posting->posted_at = now;
    posting->words[DOORBELL_COMMANDS] = provide_program(lane, posting);
    posting->words[DOORBELL_INPUT] = (uintptr_t)job->operands.input | DOORBELL_SET;
    posting->words[DOORBELL_OUTPUT] = (uintptr_t)job->operands.output | DOORBELL_SET;
    struct persistent_kernel *kernel = &lane->kernels[posting->is_double];
    if (kernel->mappings == mappings)
        ring(lane, place);
    else
        kernel->deferred |= UINT64_C(1) << place;
    TAILQ_INSERT_TAIL(&lane->running, posting, link);
    kernel->busy |= UINT64_C(1) << place;
    kernel->used |= kernel->busy;
}

bool fused_lane_fill(struct fused_lane *lane)
{
    if (!lane->scheduler->has_work[BACKLOG_FUSED])
        return false;
    struct vacancies vacancies = { .plans = lane->plans };
    struct chunk *chunks[MOST_TAKEN];
    uint64_t busy = busy_places(lane);
    size_t count = 0;
    for (unsigned place = 0; place < lane->count && count < MOST_TAKEN; place++) {
        if (busy >> place & 1)
            continue;
        vacancies.postings[count] = &lane->postings[place];
        chunks[count++] = &lane->postings[place].chunk;
    }
    if (count)
        count = dispatch_take(lane->scheduler, *lane->worker, BACKLOG_FUSED, judge, &vacancies,
                              chunks, count);
    if (!count)
        return false;
    uint64_t now = clock_ns(), mappings = lane->target->backend->mappings();
    for (size_t i = 0; i < count; i++)
        post(lane, vacancies.postings[i], now, mappings);
    note_oldest(lane);
    return true;
}

/* Ends the jobs in a set of mailboxes. `fault` is NULL on success. */
static void finish(struct fused_lane *lane, uint64_t places, const struct fault *fault)
{
    struct chunk *chunks[FUSED_MOST_JOBS];
    size_t count = 0;
    uint64_t now = clock_ns();
    for (uint64_t left = places; left; left &= left - 1) {
        struct posting *posting = &lane->postings[__builtin_ctzll(left)];
        struct job *job = posting->chunk.job;
        TAILQ_REMOVE(&lane->running, posting, link);
        if (posting->plan)
            plan_cache_unuse(posting->plan);
        /* This is the job's only chunk, so nobody else has its times yet. */
        if (job->is_timed)
            job->times.compute_ns = now - posting->posted_at;
        if (job->source)
            sources_end(lane->sources, job, &posting->fetched, now, fault);
        lane->kernels[posting->is_double].busy &= ~places;
        lane->kernels[posting->is_double].busy_at = now;
        chunks[count++] = &posting->chunk;
    }
    note_oldest(lane);
    atomic_store_explicit(&lane->jobs, lane->jobs + (fault ? 0 : count), memory_order_relaxed);
    sources_publish(lane->sources);
    dispatch_finish(lane->scheduler, chunks, count, &(struct job_times){ 0 }, fault);
}

bool fused_lane_retire(struct fused_lane *lane)
{
    uint64_t done = 0;
    uint64_t deferred = lane->kernels[0].deferred | lane->kernels[1].deferred;
    for (int is_double = 0; is_double < 2; is_double++)
        for (uint64_t left = lane->kernels[is_double].busy & ~deferred; left; left &= left - 1) {
            unsigned place = (unsigned)__builtin_ctzll(left);
            done |= (uint64_t)is_cleared(&lane->mailboxes[place].doorbells[is_double]) << place;
        }
    if (done)
        finish(lane, done, NULL);
    return done;
}

/* One past the highest of some mailboxes, of which there is at least one. */
static unsigned extent_of_places(uint64_t places)
{
    return FUSED_MOST_JOBS - (unsigned)__builtin_clzll(places);
}

static int launch(struct fused_lane *lane, bool is_double, struct fault *fault)
{
    const struct target *target = lane->target;
    struct persistent_kernel *kernel = &lane->kernels[is_double];
    enum queue queue = is_double ? QUEUE_PROGRAMS_DOUBLE : QUEUE_PROGRAMS_SINGLE;
    uint64_t wanted = power_of_two_above(extent_of_places(kernel->used) + 1);
    kernel->blocks = (unsigned)smaller(larger(wanted, LEAST_BLOCKS), lane->count);
    kernel->used = kernel->busy;
    kernel->mappings = target->backend->mappings();
    for (; kernel->deferred; kernel->deferred &= kernel->deferred - 1)
        ring(lane, (unsigned)__builtin_ctzll(kernel->deferred));
    set_closed(lane, is_double, false);
    target->backend->run_programs(target->device, queue,
                                  &(struct programs){ .mailboxes = lane->mailboxes,
                                                      .count = kernel->blocks,
                                                      .is_double = is_double,
                                                      .lifetime_ns = KERNEL_LIFETIME_NS });
    kernel->launched_at = clock_ns();
    target->backend->event_record(target->device, queue, kernel->end);
    return target->backend->check(target->device, fault);
}

/* After a launch that failed, and so left no kernel that could read the mailboxes. */
static void fail_posted(struct fused_lane *lane, bool is_double, const struct fault *fault)
{
    struct persistent_kernel *kernel = &lane->kernels[is_double];
    for (unsigned place = 0; place < lane->count; place++)
        set_doorbell(&lane->mailboxes[place].doorbells[is_double],
                     (uint64_t[DOORBELL_JOB_WORDS]){ 0 });
    set_closed(lane, is_double, true); /* its event is still under way */
    finish(lane, kernel->busy, fault);
}

static bool should_close(const struct fused_lane *lane, const struct persistent_kernel *kernel)
{
    uint64_t now = clock_ns();
    if (kernel->deferred || now - kernel->launched_at >= KERNEL_LIFETIME_NS)
        return true;
    return kernel->busy ? extent_of_places(kernel->busy) > kernel->blocks
                        : now - kernel->busy_at >= lane->scheduler->poll_ns;
}

static int tend(struct fused_lane *lane, bool is_double, struct fault *fault)
{
    const struct target *target = lane->target;
    struct persistent_kernel *kernel = &lane->kernels[is_double];
    if (kernel->state == KERNEL_OPEN && should_close(lane, kernel))
        set_closed(lane, is_double, true);
    if (kernel->state == KERNEL_OPEN || !kernel->busy)
        return 0;
    if (kernel->state == KERNEL_CLOSING) {
        int code = target->backend->event_query(target->device, kernel->end, fault);
        if (code)
            return code == FAULT_BUSY ? 0 : code;
        kernel->state = KERNEL_OFF;
        /* What it ran last must not share the fate of the next launch. */
        if (fused_lane_retire(lane) && !kernel->busy)
            return 0;
    }
    int code = launch(lane, is_double, fault);
    if (!code || code == FAULT_DEVICE_LOST)
        return code;
    fail_posted(lane, is_double, fault);
    return 0;
}

int fused_lane_tend(struct fused_lane *lane, bool *progress, struct fault *loss)
{
    uint64_t before = busy_places(lane);
    if (tend(lane, false, loss) || tend(lane, true, loss))
        return loss->code;
    *progress |= busy_places(lane) != before;
    return 0;
}

bool fused_lane_is_idle(const struct fused_lane *lane)
{
    return TAILQ_EMPTY(&lane->running) && lane->kernels[0].state != KERNEL_OPEN &&
           lane->kernels[1].state != KERNEL_OPEN;
}
