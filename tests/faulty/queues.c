#include "tests/faulty/queues.h"

#include <stdlib.h>

#include "protocol/thread.h"

static void *run(void *context)
{
    struct runner *runner = context;
    struct queues *queues = runner->queues;
    pthread_mutex_lock(&queues->lock);
    while (!queues->is_stopping || !STAILQ_EMPTY(&runner->orders)) {
        struct order *order = STAILQ_FIRST(&runner->orders);
        if (!order) {
            pthread_cond_wait(&runner->has_orders, &queues->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&runner->orders, link);
        pthread_mutex_unlock(&queues->lock);
        order->carry_out(queues->device, order);
        free(order);
        pthread_mutex_lock(&queues->lock);
    }
    pthread_mutex_unlock(&queues->lock);
    return NULL;
}

int queues_start(struct queues *queues, struct device *device, struct fault *fault)
{
    *queues = (struct queues){ .device = device, .lock = PTHREAD_MUTEX_INITIALIZER };
    for (; queues->started < QUEUE_COUNT; queues->started++) {
        struct runner *runner = &queues->runners[queues->started];
        *runner = (struct runner){ .queues = queues, .has_orders = PTHREAD_COND_INITIALIZER };
        STAILQ_INIT(&runner->orders);
        if (thread_start(&runner->thread, "fftd-queue", run, runner, fault))
            return fault->code;
    }
    return 0;
}

void queues_stop(struct queues *queues)
{
    pthread_mutex_lock(&queues->lock);
    queues->is_stopping = true;
    for (unsigned i = 0; i < queues->started; i++)
        pthread_cond_signal(&queues->runners[i].has_orders);
    pthread_mutex_unlock(&queues->lock);
    for (unsigned i = 0; i < queues->started; i++)
        pthread_join(queues->runners[i].thread, NULL);
}

bool queues_add(struct queues *queues, enum queue queue, const struct order *order)
{
    struct order *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = *order;
    pthread_mutex_lock(&queues->lock);
    STAILQ_INSERT_TAIL(&queues->runners[queue].orders, copy, link);
    pthread_cond_signal(&queues->runners[queue].has_orders);
    pthread_mutex_unlock(&queues->lock);
    return true;
}
