/* The limit of loopback TCP. A server process reads and writes back through one buffer, while the
 * client sends from one array and receives into another. Every run is checked.
 *
 *     bench_echo --bytes N [--runs N] [--seed N] */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define SERVER_BUFFER_BYTES (1 << 20)

struct echo {
    int socket;
    uint64_t bytes;
    char *sent, *received;
};

static ssize_t require(ssize_t result, const char *call)
{
    if (result < 0)
        program_fail("%s: %s", call, strerror(errno));
    return result;
}

static void connect_pair(int *client, int *server)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    int listener = (int)require(socket(AF_INET, SOCK_STREAM, 0), "socket"), on = 1;
    require(bind(listener, (struct sockaddr *)&address, size), "bind");
    require(listen(listener, 1), "listen");
    require(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    *client = (int)require(socket(AF_INET, SOCK_STREAM, 0), "socket");
    require(connect(*client, (struct sockaddr *)&address, size), "connect");
    *server = (int)require(accept(listener, NULL, NULL), "accept");
    close(listener);
    require(setsockopt(*client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
    require(setsockopt(*server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
}

static void send_all(int socket, const char *bytes, uint64_t count)
{
    for (uint64_t done = 0; done < count;)
        done += (uint64_t)require(send(socket, bytes + done, count - done, MSG_NOSIGNAL), "send");
}

/* Ends with the connection, so it never outlives the client. */
static _Noreturn void serve(int socket)
{
    static char buffer[SERVER_BUFFER_BYTES];
    for (ssize_t count; (count = require(recv(socket, buffer, sizeof buffer, 0), "recv")) > 0;)
        send_all(socket, buffer, (uint64_t)count);
    _exit(EXIT_SUCCESS);
}

static void *send_array(void *context)
{
    const struct echo *echo = context;
    send_all(echo->socket, echo->sent, echo->bytes);
    return NULL;
}

/* Poisons for the next run, so that echoes that are told to start together do. */
static double time_run(struct echo *echo)
{
    double start = program_seconds();
    pthread_t sender;
    if (pthread_create(&sender, NULL, send_array, echo) != 0)
        program_fail("cannot start the sending thread");
    for (uint64_t done = 0; done < echo->bytes;) {
        ssize_t count = recv(echo->socket, echo->received + done, echo->bytes - done, 0);
        if (require(count, "recv") == 0)
            program_fail("the server left after %" PRIu64 " bytes", done);
        done += (uint64_t)count;
    }
    double seconds = program_seconds() - start;
    pthread_join(sender, NULL);
    if (memcmp(echo->sent, echo->received, echo->bytes) != 0)
        program_fail("wrong result: the echo differs from what was sent");
    samples_poison(&(struct arrays){ &echo->received, 1, echo->bytes });
    return seconds;
}

int main(int argc, char **argv)
{
    struct echo echo = { 0 };
    uint64_t runs = 1, seed = 1, run = 0;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "bytes", .number = &echo.bytes },
                                              { "runs", .number = &runs },
                                              { "seed", .number = &seed },
                                              { 0 } });
    if (!echo.bytes)
        program_fail("--bytes is missing");
    int served;
    connect_pair(&echo.socket, &served);
    pid_t server = (pid_t)require(fork(), "fork");
    close(server ? served : echo.socket);
    if (!server)
        serve(served);

    echo.sent = program_allocate(1, echo.bytes);
    echo.received = program_allocate(1, echo.bytes);
    samples_fill(&(struct arrays){ &echo.sent, 1, echo.bytes }, SAMPLES_BYTE, seed);
    time_run(&echo);
    double *seconds = program_allocate(runs, sizeof *seconds);
    for (; program_await_turn(run, runs); run++)
        seconds[run] = time_run(&echo);
    close(echo.socket);
    require(waitpid(server, NULL, 0), "waitpid");

    printf("{");
    program_print_times("runs_s", seconds, run);
    printf("\"run_bytes\": %" PRIu64 "}\n", echo.bytes);
    free(seconds);
    free(echo.sent);
    free(echo.received);
    return EXIT_SUCCESS;
}
