#include "tests/library/outage.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const char *hold_file(void)
{
    const char *path = getenv("FFTD_TEST_HOLD");
    if (!path || !getenv("FFTD_ADDRESS"))
        abort();
    return path;
}

static void pause_until(int64_t deadline_ms)
{
    assert_true(support_now_ms() < deadline_ms);
    usleep(1000);
}

int outage_connect(void **state)
{
    outage_end();
    return support_connect(state);
}

pid_t outage_pid(fftd_client *client)
{
    return (pid_t)support_status_number(client, "{", "pid");
}

void outage_await_exit(pid_t daemon)
{
    for (int64_t deadline = support_now_ms() + PATIENCE_MS; kill(daemon, 0) == 0;)
        pause_until(deadline);
}

void outage_kill(pid_t daemon)
{
    support_signal(daemon, SIGKILL);
    outage_await_exit(daemon);
}

void outage_begin(void)
{
    assert_int_equal(close(open(hold_file(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)), 0);
}

void outage_allow_start(void)
{
    unlink(hold_file());
}

void outage_end(void)
{
    outage_allow_start();
    fftd_client *client;
    for (int64_t deadline = support_now_ms() + PATIENCE_MS; fftd_connect(NULL, &client);)
        pause_until(deadline);
    fftd_close(client);
}
