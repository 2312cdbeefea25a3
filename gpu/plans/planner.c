#include "gpu/plans/planner.h"

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "protocol/thread.h"

/* A few milliseconds of work. */
#define WINDOW_SLICE_POINTS (128 * KIB)

void planner_clear(const struct planner *planner, struct plan *plan)
{
    if (plan->fft)
        planner->backend->fft_destroy(planner->device, plan->fft);
    if (plan->inverse)
        planner->backend->fft_destroy(planner->device, plan->inverse);
    if (plan->window)
        planner->backend->release(planner->device, plan->window);
    plan->fft = plan->inverse = NULL;
    plan->window = NULL;
}

static int check_wanted(struct plan *plan)
{
    return plan->is_abandoned
               ? fault_set(&plan->fault, FAULT_CANCELLED, "the plan is no longer wanted")
               : 0;
}

static int build_fft(struct planner_thread *self, struct plan *plan, bool is_inverse)
{
    struct planner *planner = self->planner;
    const struct fft_key key = (is_inverse ? plan_inverse : plan_forward)(&plan->key);
    struct device_fft *fft;
    uint64_t work_bytes;
    if (compiler_warm(planner->compiler, planner->device_index, &key, &plan->is_abandoned,
                      &plan->fault) ||
        check_wanted(plan))
        return plan->fault.code;
    self->in_driver_since = clock_ns();
    int code = planner->backend->fft_create(planner->device, &key, &fft, &work_bytes, &plan->fault);
    self->in_driver_since = 0;
    if (code)
        return code;
    *(is_inverse ? &plan->inverse : &plan->fft) = fft;
    plan->work_bytes = larger(plan->work_bytes, work_bytes);
    return 0;
}

static void fill_window(struct planner_thread *self, struct plan *plan, void *slice)
{
    const struct planner *planner = self->planner;
    struct window_maker maker = { .key = &plan->key.window, .is_double = plan->key.fft.is_double };
    for (char *target = plan->window; !window_is_made(&maker) && !check_wanted(plan);) {
        uint64_t bytes = window_make(&maker, WINDOW_SLICE_POINTS, slice);
        self->in_driver_since = clock_ns();
        if (bytes)
            planner->backend->write(planner->device, target, slice, bytes, &plan->fault);
        self->in_driver_since = 0;
        if (plan->fault.code)
            return;
        target += bytes;
    }
}

static int build_window(struct planner_thread *self, struct plan *plan)
{
    const struct planner *planner = self->planner;
    uint64_t bytes = window_bytes(&plan->key.window, plan->key.fft.is_double);
    void *slice = malloc(smaller(bytes, WINDOW_SLICE_POINTS * sizeof(double))), *memory;
    if (!slice)
        return fault_no_memory(&plan->fault);
    self->in_driver_since = clock_ns();
    int code = planner->backend->allocate(planner->device, bytes, &memory, &plan->fault);
    self->in_driver_since = 0;
    if (!code) {
        plan->window = memory;
        fill_window(self, plan, slice);
    }
    free(slice);
    return plan->fault.code;
}

static int build(struct planner_thread *self, struct plan *plan)
{
    const struct plan_key *key = &plan->key;
    if (key->fft.rank &&
        (build_fft(self, plan, false) || (key->inverse_length && build_fft(self, plan, true))))
        return plan->fault.code;
    return key->window.taps ? build_window(self, plan) : 0;
}

static void carry_out(struct planner_thread *self, struct plan *plan)
{
    struct planner *planner = self->planner;
    if (plan->is_evicted || build(self, plan)) {
        self->in_driver_since = clock_ns();
        planner_clear(planner, plan);
        self->in_driver_since = 0;
    }
    pthread_mutex_lock(&planner->lock);
    self->plan = NULL;
    planner->builds -= !plan->is_evicted;
    TAILQ_INSERT_TAIL(&planner->done, plan, link);
    planner->has_done = true;
    pthread_mutex_unlock(&planner->lock);
    scheduler_wake(planner->scheduler);
}

/* NULL when it is time to stop. */
static struct plan *await_order(struct planner_thread *self)
{
    struct planner *planner = self->planner;
    pthread_mutex_lock(&planner->lock);
    while (TAILQ_EMPTY(&planner->orders) && !planner->is_stopping)
        pthread_cond_wait(&planner->has_orders, &planner->lock);
    struct plan *plan = TAILQ_FIRST(&planner->orders);
    if (plan)
        TAILQ_REMOVE(&planner->orders, plan, link);
    self->plan = plan;
    pthread_mutex_unlock(&planner->lock);
    return plan;
}

static void *run(void *context)
{
    for (struct plan *plan; (plan = await_order(context));)
        carry_out(context, plan);
    return NULL;
}

int planner_start(struct planner *planner, struct fault *fault)
{
    pthread_mutex_init(&planner->lock, NULL);
    pthread_cond_init(&planner->has_orders, NULL);
    TAILQ_INIT(&planner->orders);
    TAILQ_INIT(&planner->done);
    for (; planner->thread_count < PLANNER_THREADS; planner->thread_count++) {
        struct planner_thread *next = &planner->threads[planner->thread_count];
        next->planner = planner;
        if (thread_start(&next->thread, "fftd-planner", run, next, fault))
            return fault->code;
    }
    return 0;
}

void planner_stop(struct planner *planner)
{
    pthread_mutex_lock(&planner->lock);
    planner->is_stopping = true;
    pthread_cond_broadcast(&planner->has_orders);
    pthread_mutex_unlock(&planner->lock);
    while (planner->thread_count > 0)
        pthread_join(planner->threads[--planner->thread_count].thread, NULL);
}

void planner_order(struct planner *planner, struct plan *plan)
{
    pthread_mutex_lock(&planner->lock);
    planner->builds += !plan->is_evicted;
    TAILQ_INSERT_TAIL(&planner->orders, plan, link);
    pthread_cond_signal(&planner->has_orders);
    pthread_mutex_unlock(&planner->lock);
}

struct plan *planner_collect(struct planner *planner)
{
    if (!planner->has_done)
        return NULL;
    pthread_mutex_lock(&planner->lock);
    struct plan *plan = TAILQ_FIRST(&planner->done);
    TAILQ_REMOVE(&planner->done, plan, link);
    planner->has_done = !TAILQ_EMPTY(&planner->done);
    pthread_mutex_unlock(&planner->lock);
    return plan;
}
