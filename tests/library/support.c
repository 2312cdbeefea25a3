#include "tests/library/support.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 16

void support_check(int result, int code, const char *words, const char *file, int line)
{
    if (result == code && strstr(fftd_last_error(), words))
        return;
    print_error("%s:%d: got %s (last error: \"%s\"), and not %s with \"%s\"\n", file, line,
                fftd_error_name(result), fftd_last_error(), fftd_error_name(code), words);
    _fail(file, line);
}

fftd_client *support_client_with(int64_t reconnect_ms)
{
    /* Without it the library would look for the machine's own daemon. */
    const char *address = getenv("FFTD_ADDRESS");
    assert_true(address && *address);
    fftd_client *client;
    struct fftd_options options = { .size = sizeof options, .reconnect_ms = reconnect_ms };
    assert_ok(fftd_connect_with(&options, &client));
    return client;
}

fftd_client *support_client(void)
{
    return support_client_with(0);
}

int support_connect(void **state)
{
    *state = support_client();
    return 0;
}

int support_close(void **state)
{
    fftd_close(*state);
    return 0;
}

struct fftd_spec support_spec(const char *text)
{
    struct fftd_spec spec = { .size = sizeof spec };
    assert_ok(fftd_spec_parse(text, &spec));
    return spec;
}

fftd_plan *support_plan(fftd_client *client, const char *text)
{
    struct fftd_spec spec = support_spec(text);
    fftd_plan *plan;
    assert_ok(fftd_plan_create(client, &spec, &plan));
    return plan;
}

bool support_is_readable(fftd_client *client, int timeout_ms)
{
    struct pollfd watched = { .events = POLLIN };
    assert_ok(fftd_descriptor(client, &watched.fd));
    return poll(&watched, 1, timeout_ms) == 1 && watched.revents == POLLIN;
}

long support_status_number(fftd_client *client, const char *section, const char *key)
{
    char *json, quoted[64];
    assert_ok(fftd_status(client, &json));
    snprintf(quoted, sizeof quoted, "\"%s\":", key);
    const char *start = strstr(json, section);
    const char *entry = start ? strstr(start, quoted) : NULL;
    long value = entry ? strtol(entry + strlen(quoted), NULL, 10) : -1;
    free(json);
    assert_true(value >= 0);
    return value;
}

void support_await_rest(fftd_client *client)
{
    for (int calls = 0; support_is_readable(client, 0); calls++) {
        assert_in_range(calls, 0, 50);
        assert_error(fftd_wait(client, FFTD_ANY_JOB, 0, NULL), FFTD_TIMEOUT, "");
    }
}

long support_ring_jobs(fftd_client *client)
{
    return support_status_number(client, "\"jobs\":{", "ring");
}

long support_mapped_bytes(const char *memfd, long *count)
{
    char line[512];
    long bytes = 0, found = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    while (fgets(line, sizeof line, maps)) {
        if (!strstr(line, memfd))
            continue;
        char *dash;
        unsigned long start = strtoul(line, &dash, 16);
        bytes += (long)(strtoul(dash + 1, NULL, 16) - start);
        found++;
    }
    fclose(maps);
    if (count)
        *count = found;
    return bytes;
}

static long usage_of(fftd_client *client, const char *key)
{
    long used = support_status_number(client, "\"usage\":{", key), staging = 0;
    if (strcmp(key, "buffers") == 0)
        support_mapped_bytes(STAGING_MEMFD, &staging);
    return used - staging;
}

void support_await_usage(fftd_client *client, const char *key, long wanted)
{
    long seen;
    for (int waited_ms = 0; (seen = usage_of(client, key)) != wanted; waited_ms++) {
        if (waited_ms == PATIENCE_MS / 4)
            fail_msg("usage.%s is still %ld, and not %ld", key, seen, wanted);
        usleep(1000);
    }
}

static bool is_stopped(pid_t pid)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_int_equal(fscanf(file, "%*s %*s %c", &state), 1);
    fclose(file);
    return state == 'T' || state == 't';
}

void support_signal(pid_t pid, int number)
{
    assert_true(pid > 1);
    assert_int_equal(kill(pid, number), 0);
    while (number == SIGSTOP && !is_stopped(pid))
        usleep(100);
}

void support_signal_daemon(int number)
{
    const char *text = getenv("FFTD_TEST_PID");
    support_signal(text ? (pid_t)strtol(text, NULL, 10) : 0, number);
}

int64_t support_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct thread {
    pthread_t id;
    void (*body)(void *shared, int index);
    void *shared;
    int index;
};

static void *run_thread(void *argument)
{
    struct thread *thread = argument;
    thread->body(thread->shared, thread->index);
    return NULL;
}

void support_run_threads(int count, void (*body)(void *shared, int index), void *shared)
{
    struct thread threads[MAX_THREADS];
    assert_in_range(count, 1, MAX_THREADS);
    /* cmocka cannot jump out of a test from another thread. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    for (int i = 0; i < count; i++) {
        threads[i] = (struct thread){ .body = body, .shared = shared, .index = i };
        assert_int_equal(pthread_create(&threads[i].id, NULL, run_thread, &threads[i]), 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i].id, NULL);
    unsetenv("CMOCKA_TEST_ABORT");
}
