#include "gpu/cpu/team.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "protocol/common/cores.h"
#include "protocol/common/sizes.h"
#include "protocol/thread.h"

#define MOST_THREADS 64
/* Less than this does not repay waking a thread. */
#define LEAST_SHARE_BYTES (256 * KIB)
#define SHARES_PER_THREAD 4

static struct {
    pthread_t threads[MOST_THREADS];
    unsigned helpers;
    atomic_flag is_taken;
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    bool is_stopping;
    team_work *work;
    const void *context;
    uint64_t count, share, next, finished;
} team = {
    .is_taken = ATOMIC_FLAG_INIT,
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .has_work = PTHREAD_COND_INITIALIZER,
    .is_done = PTHREAD_COND_INITIALIZER,
};

/* Called with the lock. */
static void work_off(void)
{
    while (team.next < team.count) {
        uint64_t begin = team.next, end = smaller(begin + team.share, team.count);
        team.next = end;
        pthread_mutex_unlock(&team.lock);
        team.work(team.context, begin, end);
        pthread_mutex_lock(&team.lock);
        team.finished += end - begin;
    }
    if (team.finished == team.count)
        pthread_cond_signal(&team.is_done);
}

static void *help(void *unused)
{
    pthread_mutex_lock(&team.lock);
    for (work_off(); !team.is_stopping; work_off())
        pthread_cond_wait(&team.has_work, &team.lock);
    pthread_mutex_unlock(&team.lock);
    return unused;
}

int team_start(unsigned size, struct fault *fault)
{
    if (size == 0)
        size = cores_usable();
    for (; team_size() < smaller(size, MOST_THREADS); team.helpers++) {
        if (thread_start(&team.threads[team.helpers], "fftd-cpu", help, NULL, fault)) {
            team_stop();
            return fault->code;
        }
    }
    return 0;
}

void team_stop(void)
{
    pthread_mutex_lock(&team.lock);
    team.is_stopping = true;
    pthread_cond_broadcast(&team.has_work);
    pthread_mutex_unlock(&team.lock);
    while (team.helpers > 0)
        pthread_join(team.threads[--team.helpers], NULL);
    team.is_stopping = false;
}

unsigned team_size(void)
{
    return team.helpers + 1;
}

void team_run(team_work *work, const void *context, uint64_t count, uint64_t bytes)
{
    uint64_t shares = smaller(bytes / LEAST_SHARE_BYTES, (uint64_t)SHARES_PER_THREAD * team_size());
    if (smaller(shares, count) < 2 || !team.helpers || atomic_flag_test_and_set(&team.is_taken)) {
        work(context, 0, count);
        return;
    }
    pthread_mutex_lock(&team.lock);
    team.work = work;
    team.context = context;
    team.count = count;
    team.share = divide_up(count, shares);
    team.next = team.finished = 0;
    pthread_cond_broadcast(&team.has_work);
    for (work_off(); team.finished < count;)
        pthread_cond_wait(&team.is_done, &team.lock);
    pthread_mutex_unlock(&team.lock);
    atomic_flag_clear(&team.is_taken);
}
