/* cmocka, and the checks and fixtures that the library's tests share. */
#ifndef TESTS_LIBRARY_SUPPORT_H
#define TESTS_LIBRARY_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include <cmocka.h>
#include <fftd.h>

/* Only ends a test that hangs. */
#define PATIENCE_MS 60000

/* A test with a new `client` of the daemon at FFTD_ADDRESS, which CLIENT_CASE() lists. */
#define CLIENT_TEST(name)                                                                          \
    static void name##_with(fftd_client *client);                                                  \
    static void name(void **state)                                                                 \
    {                                                                                              \
        name##_with(*state);                                                                       \
    }                                                                                              \
    static void name##_with(fftd_client *client)
#define CLIENT_CASE(name) cmocka_unit_test_setup_teardown(name, support_connect, support_close)
#define PLAIN_TEST(name) static void name(void **state __attribute__((unused)))

int support_connect(void **state);
int support_close(void **state);

/* Fails unless the call returns this code, and fftd_last_error() contains `words`. */
#define assert_error(call, code, words) support_check(call, code, words, __FILE__, __LINE__)
#define assert_ok(call) assert_error(call, FFTD_OK, "")
void support_check(int result, int code, const char *words, const char *file, int line);

/* Fails if fftd_wait() still has, or will have, an outcome to give. */
#define assert_no_outcome_left(client)                                                             \
    assert_error(fftd_wait(client, FFTD_ANY_JOB, FFTD_FOREVER, NULL), FFTD_INVALID, "no job")

fftd_client *support_client(void);
fftd_client *support_client_with(int64_t reconnect_ms);
struct fftd_spec support_spec(const char *text);
fftd_plan *support_plan(fftd_client *client, const char *text);

bool support_is_readable(fftd_client *client, int timeout_ms);

/* Fails unless the descriptor goes quiet with no outcome. A pool may first have plans to copy. */
void support_await_rest(fftd_client *client);

/* The jobs that have come to the daemon through any ring. */
long support_ring_jobs(fftd_client *client);

/* The bytes that this process maps of memfds with this name. `count` may be NULL. */
#define STAGING_MEMFD "memfd:fftd-staging"
#define RING_MEMFD "memfd:fftd-ring"
long support_mapped_bytes(const char *memfd, long *count);

/* Waits until the daemon's status gives this number for a key of its `usage`. The library's own
 * staging buffers are left out of `buffers`. */
void support_await_usage(fftd_client *client, const char *key, long wanted);

/* The number after `key` in the daemon's status, looking from the first `section` on. */
long support_status_number(fftd_client *client, const char *section, const char *key);

int64_t support_now_ms(void);

/* After SIGSTOP it returns once the process has stopped. */
void support_signal(pid_t pid, int number);

/* Signals the daemon that was started for this program alone, which FFTD_TEST_PID names. */
void support_signal_daemon(int number);

/* Runs `body` on several threads at once, giving each its index. A failed check there aborts. */
void support_run_threads(int count, void (*body)(void *shared, int index), void *shared);

#endif
