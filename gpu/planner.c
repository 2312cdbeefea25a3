#include "gpu/planner.h"

#include "gpu/clock.h"
#include "gpu/thread.h"

static void carry_out(struct planner *planner, struct plan *plan)
{
    planner->busy_since = clock_ns();
    if (plan->is_evicted)
        planner->backend->fft_destroy(planner->device, plan->fft);
    else
        planner->backend->fft_create(planner->device, &plan->key, &plan->fft, &plan->work_bytes,
                                     &plan->fault);
    planner->busy_since = 0;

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

int planner_start(struct planner *planner, const struct backend *backend, struct device *device,
                  struct scheduler *scheduler, struct fault *fault)
{
    *planner = (struct planner){
        .backend = backend,
        .device = device,
        .scheduler = scheduler,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_orders = PTHREAD_COND_INITIALIZER,
    };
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
