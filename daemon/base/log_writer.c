#include "daemon/base/log_writer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "protocol/thread.h"

#define BACKLOG_BYTES (64 * KIB)
#define WAIT_NS (200 * NS_PER_MS)
/* A reader that took longer than that is not waited for during this long. */
#define DISTRUST_NS (60 * NS_PER_S)
#define LAST_WAIT_NS NS_PER_S

static struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    bool is_running, is_stopping;
    uint64_t trusted_from;
    size_t bytes;
    char backlog[BACKLOG_BYTES];
} writer = { .lock = PTHREAD_MUTEX_INITIALIZER, .has_changed = PTHREAD_COND_INITIALIZER };

/* What a broken stream does not take is dropped. */
static void write_all(const char *text, size_t bytes)
{
    while (bytes > 0) {
        ssize_t count = write(STDERR_FILENO, text, bytes);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return;
        if (count < 0) {
            poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, -1);
            continue;
        }
        text += count;
        bytes -= (size_t)count;
    }
}

static void *run(void *unused)
{
    pthread_mutex_lock(&writer.lock);
    while (!writer.is_stopping) {
        size_t bytes = writer.bytes;
        if (bytes == 0) {
            pthread_cond_wait(&writer.has_changed, &writer.lock);
            continue;
        }
        /* New lines go behind these, which so stay as they are. */
        pthread_mutex_unlock(&writer.lock);
        write_all(writer.backlog, bytes);
        pthread_mutex_lock(&writer.lock);
        writer.bytes -= bytes;
        memmove(writer.backlog, writer.backlog + bytes, writer.bytes);
        pthread_cond_broadcast(&writer.has_changed);
    }
    pthread_mutex_unlock(&writer.lock);
    return unused;
}

int log_writer_start(struct fault *fault)
{
    writer.is_stopping = false;
    writer.is_running = !thread_start(&writer.thread, "fftd-log", run, NULL, fault);
    return writer.is_running ? 0 : fault->code;
}

/* With the lock. Returns whether all is written. */
static bool await_written(uint64_t ns)
{
    struct timespec deadline = clock_timespec(clock_ns() + ns);
    while (writer.bytes > 0 && pthread_cond_clockwait(&writer.has_changed, &writer.lock,
                                                      CLOCK_MONOTONIC, &deadline) == 0) {
    }
    return writer.bytes == 0;
}

void log_writer_stop(void)
{
    if (!writer.is_running)
        return;
    pthread_mutex_lock(&writer.lock);
    writer.is_stopping = await_written(LAST_WAIT_NS);
    pthread_cond_broadcast(&writer.has_changed);
    pthread_mutex_unlock(&writer.lock);
    /* One that is stuck ends with the process. */
    if (writer.is_stopping)
        pthread_join(writer.thread, NULL);
    else
        pthread_detach(writer.thread);
    writer.is_running = false;
}

bool log_writer_add(const char *line)
{
    size_t bytes = strlen(line);
    if (!writer.is_running) {
        write_all(line, bytes);
        return true;
    }
    pthread_mutex_lock(&writer.lock);
    bool is_stuck = writer.bytes > 0, fits = bytes <= BACKLOG_BYTES - writer.bytes;
    if (fits) {
        memcpy(writer.backlog + writer.bytes, line, bytes);
        writer.bytes += bytes;
        pthread_cond_broadcast(&writer.has_changed);
    }
    if (!is_stuck && clock_ns() >= writer.trusted_from && !await_written(WAIT_NS))
        writer.trusted_from = clock_ns() + DISTRUST_NS;
    pthread_mutex_unlock(&writer.lock);
    return fits;
}

bool log_writer_is_idle(void)
{
    pthread_mutex_lock(&writer.lock);
    bool is_idle = writer.bytes == 0;
    pthread_mutex_unlock(&writer.lock);
    return is_idle;
}
