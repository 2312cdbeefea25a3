#include "tests/fuzz/own_daemon.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/life/server.h"
#include "protocol/common/clock.h"
#include "protocol/common/macros.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/talk.h"

static struct server server;
static pthread_t thread;
static atomic_bool is_stopping;
static struct talk observer;

static void *serve(void *unused)
{
    CHECK(server_run(&server) == 0);
    /* The daemon has taken over SIGINT and SIGTERM. */
    if (!is_stopping)
        _exit(EXIT_FAILURE);
    return unused;
}

static void stop(void)
{
    is_stopping = true;
    talk_close(&observer);
    raise(SIGTERM);
    pthread_join(thread, NULL);
    tokens_release(&server.gate.tokens);
    settings_release(&server.settings);
    /* Whatever it still points to has leaked. */
    memset(&server, 0, sizeof server);
}

static int try_unix(void)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", private_socket_path());
    int peer = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(peer, (struct sockaddr *)&address, sizeof address) == 0)
        return peer;
    close(peer);
    return -1;
}

int own_daemon_connect(bool over_tcp)
{
    if (!over_tcp)
        return try_unix();
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(listener_endpoint(&server.gate.listener).port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), yes = 1;
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    CHECK(TEMP_FAILURE_RETRY(connect(peer, (struct sockaddr *)&address, sizeof address)) == 0);
    return peer;
}

void own_daemon_start(const char *max_jobs)
{
    /* Short timeouts would clear up a stuck connection before a check could fail. */
    char *argv[] = { "fftd",
                     "--config=/dev/null",
                     "--socket",
                     (char *)private_socket_path(),
                     "--token-file",
                     (char *)file_with(OWN_DAEMON_TOKEN, strlen(OWN_DAEMON_TOKEN)),
                     "--tcp=127.0.0.1:0",
                     "--backend=cpu",
                     "--cpu-threads=1",
                     "--poll-time=0us",
                     "--compile-timeout=0s",
                     "--read-timeout=60min",
                     "--write-timeout=60min",
                     "--memory-budget=1M",
                     "--slot-size=4K",
                     "--pin-slice=64K",
                     "--plan-cache-count=8",
                     "--max-jobs",
                     (char *)max_jobs,
                     "--max-buffers=6",
                     "--max-plans=5",
                     "--max-pinned-bytes=512K",
                     "--max-inline-bytes=1M",
                     "--max-job-bytes=2M",
                     NULL };
    struct fault fault;
    CHECK(!settings_load(&server.settings, COUNT_OF(argv) - 1, argv, &fault));
    CHECK(!tokens_load(&server.gate.tokens, &server.settings, NULL, &fault));
    log_set_level(LOG_LEVEL_WARNING);
    signal(SIGPIPE, SIG_IGN);
    CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
    int peer;
    for (int waited_ms = 0; (peer = try_unix()) < 0; waited_ms++, usleep(1000))
        CHECK(waited_ms < TALK_PATIENCE_MS);
    talk_open(&observer, peer);
    own_daemon_check_idle();
    atexit(stop);
}

static bool is_idle(void)
{
    observer.request_count = 0;
    talk_begin(&observer, "status");
    talk_send(&observer, 0, -1);
    talk_settle(&observer);
    const msgpack_object *usage = frame_find(&observer.latest.map, "usage");
    CHECK(usage);
    for (int i = 0; i < RESOURCE_COUNT; i++) {
        CHECK(frame_find(usage, resource_names[i]));
        if (frame_find_u64(usage, resource_names[i]) != (i == RESOURCE_CONNECTIONS))
            return false;
    }
    return true;
}

void own_daemon_check_idle(void)
{
    uint64_t deadline = clock_ns() + TALK_PATIENCE_MS * UINT64_C(1000000);
    for (unsigned pause_us = 100; !is_idle(); pause_us += 100) {
        bool usage_may_yet_return_to_zero = clock_ns() < deadline;
        CHECK(usage_may_yet_return_to_zero);
        usleep(pause_us);
    }
}
