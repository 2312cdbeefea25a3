#include "gpu/plans/planner.h"

#include "gpu/thread.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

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

static int build_fft(struct planner *planner, struct plan *plan, bool is_inverse)
{
    struct fft_key key = plan->key.fft;
    struct device_fft *fft;
    uint64_t work_bytes;
    if (is_inverse)
        key.kind = key.kind == FFT_FROM_REAL ? FFT_TO_REAL : FFT_INVERSE;
    /* The helper has a timeout of its own, and its hanging is no loss of this device. */
    planner->busy_since = 0;
    int code = compiler_warm(planner->compiler, planner->device_index, &key, &plan->fault);
    planner->busy_since = clock_ns();
    if (code ||
        planner->backend->fft_create(planner->device, &key, &fft, &work_bytes, &plan->fault))
        return plan->fault.code;
    *(is_inverse ? &plan->inverse : &plan->fft) = fft;
    plan->work_bytes = larger(plan->work_bytes, work_bytes);
    return 0;
}

static int build_window(const struct planner *planner, struct plan *plan)
{
    const struct backend *backend = planner->backend;
    uint64_t bytes = window_bytes(&plan->key.window, plan->key.fft.is_double);
    void *weights = malloc(bytes), *memory;
    if (!weights)
        return fault_no_memory(&plan->fault);
    if (!backend->allocate(planner->device, bytes, &memory, &plan->fault)) {
        plan->window = memory;
        window_fill(&plan->key.window, plan->key.fft.is_double, weights);
        backend->write(planner->device, memory, weights, bytes, &plan->fault);
    }
    free(weights);
    return plan->fault.code;
}

static int build(struct planner *planner, struct plan *plan)
{
    const struct plan_key *key = &plan->key;
    if (key->fft.rank &&
        (build_fft(planner, plan, false) || (key->has_inverse && build_fft(planner, plan, true))))
        return plan->fault.code;
    return key->window.taps ? build_window(planner, plan) : 0;
}

static void carry_out(struct planner *planner, struct plan *plan)
{
    planner->is_busy = true;
    planner->busy_since = clock_ns();
    if (plan->is_evicted || build(planner, plan))
        planner_clear(planner, plan);
    planner->busy_since = 0;
    planner->is_busy = false;

    pthread_mutex_lock(&planner->lock);
    TAILQ_INSERT_TAIL(&planner->done, plan, link);
    planner->has_done = true;
    pthread_mutex_unlock(&planner->lock);
    scheduler_wake(planner->scheduler);
}

/* NULL when it is time to stop. */
static struct plan *await_order(struct planner *planner)
{
    pthread_mutex_lock(&planner->lock);
    while (TAILQ_EMPTY(&planner->orders) && !planner->is_stopping)
        pthread_cond_wait(&planner->has_orders, &planner->lock);
    struct plan *plan = TAILQ_FIRST(&planner->orders);
    if (plan)
        TAILQ_REMOVE(&planner->orders, plan, link);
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
    return thread_start(&planner->thread, "fftd-planner", run, planner, fault);
}

void planner_stop(struct planner *planner)
{
    pthread_mutex_lock(&planner->lock);
    planner->is_stopping = true;
    pthread_cond_signal(&planner->has_orders);
    pthread_mutex_unlock(&planner->lock);
    pthread_join(planner->thread, NULL);
}

void planner_order(struct planner *planner, struct plan *plan)
{
    pthread_mutex_lock(&planner->lock);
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
