#include "client/library/copier.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/library/spin.h"
#include "protocol/common/clock.h"
#include "protocol/thread.h"

/* Returns once the word has left `value`. A sleeper counts itself and then looks at the word, while
 * a waker changes the word and then looks at the count, so one of them sees the other. */
static void await_change(const struct copier *copier, _Atomic uint32_t *word, uint32_t value,
                         _Atomic uint32_t *sleepers)
{
    for (uint64_t until = clock_ns() + copier->spin_ns; *word == value;) {
        if (clock_ns() < until) {
            spin_pause();
            continue;
        }
        ++*sleepers;
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
        --*sleepers;
    }
}

static void wake(_Atomic uint32_t *word, const _Atomic uint32_t *sleepers, unsigned most)
{
    if (*sleepers > 0)
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, most, NULL, NULL, 0);
}

/* The task is read only after a claim, which keeps its run from ending. */
static void work(struct copier *copier)
{
    for (uint32_t left = copier->unclaimed; left > 0 && !copier->is_stopping;) {
        if (!atomic_compare_exchange_weak(&copier->unclaimed, &left, left - 1))
            continue;
        copier->task(copier->context, copier->count - left);
        if (--copier->unfinished == 0)
            wake(&copier->unfinished, &copier->caller_sleepers, 1);
        left = copier->unclaimed;
    }
}

static void *serve(void *argument)
{
    struct copier *copier = argument;
    while (!copier->is_stopping) {
        await_change(copier, &copier->unclaimed, 0, &copier->idle_sleepers);
        work(copier);
    }
    return NULL;
}

/* They inherit a full mask, so that the program's signals go to its own threads. */
static void start_threads(struct copier *copier, unsigned wanted)
{
    sigset_t all, before;
    struct fault unused;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (copier->started < wanted &&
           !thread_start(&copier->threads[copier->started], "fftd-copy", serve, copier, &unused))
        copier->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (copier->started < wanted)
        copier->most_threads = copier->started;
}

void copier_run(struct copier *copier, copier_task *task, void *context, unsigned count)
{
    if (count <= 1 || copier->most_threads == 0) {
        for (unsigned index = 0; index < count; index++)
            task(context, index);
        return;
    }
    unsigned helpers = count - 1 < copier->most_threads ? count - 1 : copier->most_threads;
    if (copier->started < helpers)
        start_threads(copier, helpers);
    copier->task = task;
    copier->context = context;
    copier->count = count;
    copier->unfinished = count;
    copier->unclaimed = count;
    wake(&copier->unclaimed, &copier->idle_sleepers, helpers);
    work(copier);
    for (uint32_t left; (left = copier->unfinished) > 0;)
        await_change(copier, &copier->unfinished, left, &copier->caller_sleepers);
}

void copier_stop(struct copier *copier)
{
    if (copier->started == 0)
        return;
    copier->is_stopping = true;
    copier->unclaimed = 1;
    wake(&copier->unclaimed, &copier->idle_sleepers, INT_MAX);
    while (copier->started > 0)
        pthread_join(copier->threads[--copier->started], NULL);
}

void copier_disown(struct copier *copier)
{
    copier->started = copier->most_threads = 0;
}
