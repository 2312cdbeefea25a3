/* The threads of the option copy_threads. They work only while a caller waits in copier_run(), and
 * that caller holds its client's lock. So they touch no memory between calls, or across a fork. */
#ifndef CLIENT_LIBRARY_COPIER_H
#define CLIENT_LIBRARY_COPIER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define COPIER_MAX_THREADS 64

typedef void copier_task(void *context, unsigned index);

/* Zeroed, it has no threads. Set the first two before its first use. */
struct copier {
    unsigned most_threads;
    uint64_t spin_ns; /* how long a thread polls before it sleeps */
    unsigned started;
    pthread_t threads[COPIER_MAX_THREADS];

    copier_task *task;
    void *context;
    unsigned count;
    _Atomic uint32_t unclaimed, unfinished; /* of the tasks; both are futexes */
    _Atomic uint32_t idle_sleepers, caller_sleepers;
    _Atomic bool is_stopping;
};

/* Runs the task for each index below `count`, on the calling thread and the copier's, and returns
 * when all have ended. It starts threads as they are needed, and does without those that fail. */
void copier_run(struct copier *copier, copier_task *task, void *context, unsigned count);

/* Joins the threads. */
void copier_stop(struct copier *copier);

/* For a forked child, in which they do not exist. */
void copier_disown(struct copier *copier);

#endif
