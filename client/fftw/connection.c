#include "client/fftw/connection.h"

#include <pthread.h>

#include "client/fftw/copy.h"
#include "client/fftw/settings.h"
#include "protocol/common/sizes.h"

/* How long a call waits for a lost daemon before the CPU takes over. */
#define AUTO_PATIENCE_MS 250
#define ALWAYS_PATIENCE_MS 2000

#define MOST_IDLE_SCRATCH 16

/* A fork takes neither lock, since libfftd's own handler could then deadlock with a thread that is
 * connecting. The child resets all that they guard. */
static pthread_mutex_t connect_lock = PTHREAD_MUTEX_INITIALIZER;
static fftd_client *current, *inherited;
static pthread_mutex_t scratch_lock = PTHREAD_MUTEX_INITIALIZER;
static struct scratch idle[MOST_IDLE_SCRATCH];
static unsigned idle_count;

static void start_child(void)
{
    pthread_mutex_init(&connect_lock, NULL);
    pthread_mutex_init(&scratch_lock, NULL);
    if (current)
        inherited = current;
    current = NULL;
    idle_count = 0;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_child);
}

int connection_get(fftd_client **client)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    int code = 0;
    pthread_mutex_lock(&connect_lock);
    if (!current) {
        fftd_client *parents = inherited;
        inherited = NULL;
        fftd_close(parents);
        bool is_forced = settings_get()->mode == OFFLOAD_ALWAYS;
        struct fftd_options options = {
            .size = sizeof options,
            .reconnect_ms = is_forced ? ALWAYS_PATIENCE_MS : AUTO_PATIENCE_MS,
            .copy_threads = copy_helper_limit(),
        };
        code = fftd_connect_with(&options, &current);
    }
    *client = current;
    pthread_mutex_unlock(&connect_lock);
    return code;
}

static bool suits_better(size_t candidate, size_t best, size_t wanted)
{
    return candidate >= wanted && (best < wanted || candidate < best);
}

/* One that is too small is replaced, so there are never more than calls have used at once. */
int scratch_take(fftd_client *client, size_t bytes, struct scratch *scratch)
{
    *scratch = (struct scratch){ 0 };
    pthread_mutex_lock(&scratch_lock);
    if (idle_count > 0) {
        unsigned best = 0;
        for (unsigned i = 1; i < idle_count; i++)
            if (suits_better(idle[i].bytes, idle[best].bytes, bytes))
                best = i;
        *scratch = idle[best];
        idle[best] = idle[--idle_count];
    }
    pthread_mutex_unlock(&scratch_lock);
    if (scratch->bytes >= bytes)
        return 0;
    fftd_free(client, scratch->memory);
    scratch->bytes = round_up(bytes, power_of_two_below(larger(bytes / 8, 64 * KIB)));
    return fftd_alloc(client, scratch->bytes, &scratch->memory);
}

void scratch_return(fftd_client *client, struct scratch scratch, bool has_failed)
{
    if (!scratch.memory)
        return;
    pthread_mutex_lock(&scratch_lock);
    bool is_kept = !has_failed && idle_count < MOST_IDLE_SCRATCH;
    if (is_kept)
        idle[idle_count++] = scratch;
    pthread_mutex_unlock(&scratch_lock);
    if (!is_kept)
        fftd_free(client, scratch.memory);
}
