#include "tests/soak/programs/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define PATIENCE_MS 120000
#define RETRY_MS 10

void session_connect(struct session *session)
{
    struct fftd_options options = {
        .size = sizeof options,
        .reconnect_ms = session->expects_kills ? PATIENCE_MS : FFTD_NO_RECONNECT,
        .copy_threads = session->copy_threads,
    };
    /* The first connect does not wait for a daemon that is away. */
    int code = fftd_connect_with(&options, &session->client);
    for (int left = PATIENCE_MS / RETRY_MS; left > 0 && session->expects_kills; left--) {
        if (code != FFTD_UNREACHABLE && code != FFTD_DISCONNECTED)
            break;
        usleep(RETRY_MS * 1000);
        code = fftd_connect_with(&options, &session->client);
    }
    client_require(code, "fftd_connect_with");
    session->tally.connections++;
}

void session_leave(struct session *session)
{
    fftd_close(session->client);
    session->client = NULL;
}

uint64_t session_draw(struct session *session, uint64_t bound)
{
    return samples_random(session->seed, session->draws++) % bound;
}

struct memory session_allocate(struct session *session, const struct episode *episode,
                               uint64_t bytes)
{
    bool is_shared = session_draw(session, 4) < (episode->is_large ? 1U : 3U);
    session->tally.buffers += is_shared;
    return (struct memory){ is_shared ? client_allocate(session->client, bytes)
                                      : program_allocate(bytes, 1),
                            is_shared };
}

void session_free(struct session *session, struct memory memory)
{
    if (!memory.is_shared)
        free(memory.at);
    else if (session->client)
        client_require(fftd_free(session->client, memory.at), "fftd_free");
}

fftd_array *session_create_array(struct session *session, uint32_t dtype, uint64_t count,
                                 const void *values)
{
    fftd_array *array;
    client_require(fftd_array_create(session->client, dtype, 1, &count, values, &array),
                   "fftd_array_create");
    session->tally.arrays++;
    return array;
}

void session_destroy_array(const struct session *session, fftd_array *array)
{
    if (session->client)
        fftd_array_destroy(array);
}

int session_wait(struct session *session, struct fftd_outcome *outcome)
{
    *outcome = (struct fftd_outcome){ .size = sizeof *outcome };
    int code = fftd_wait(session->client, FFTD_ANY_JOB, PATIENCE_MS, outcome);
    if (code == FFTD_TIMEOUT)
        program_fail("lost result: none came for %d ms", PATIENCE_MS);
    if (!outcome->id)
        client_require(code, "fftd_wait");
    return code;
}

bool session_was_killed(const struct session *session, int code)
{
    return session->expects_kills && code == FFTD_DISCONNECTED;
}

struct fftd_spec session_spec(const char *format, ...)
{
    char text[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct fftd_spec spec = { .size = sizeof spec };
    client_require(fftd_spec_parse(text, &spec), text);
    return spec;
}
