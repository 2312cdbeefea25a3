#include "tests/bench/programs/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define MAX_HELPERS 63

struct loop {
    void (*task)(void *context, uint64_t index);
    void *context;
    uint64_t count;
    _Atomic uint64_t next;
};

static void *take_tasks(void *argument)
{
    struct loop *loop = argument;
    for (uint64_t index = loop->next++; index < loop->count; index = loop->next++)
        loop->task(loop->context, index);
    return NULL;
}

static uint64_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
}

void parallel_for(uint64_t count, void (*task)(void *context, uint64_t index), void *context)
{
    struct loop loop = { .task = task, .context = context, .count = count };
    pthread_t helpers[MAX_HELPERS];
    uint64_t cores = core_count(), started = 0;
    while (started < MAX_HELPERS && started + 1 < cores && started + 1 < count &&
           pthread_create(&helpers[started], NULL, take_tasks, &loop) == 0)
        started++;
    take_tasks(&loop);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
