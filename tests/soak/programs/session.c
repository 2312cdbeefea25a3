#include "tests/soak/programs/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define PATIENCE_MS 120000

uint64_t session_draw(struct session *session, uint64_t bound)
{
    return samples_random(session->seed, session->draws++) % bound;
}

struct memory session_allocate(struct session *session, uint64_t bytes)
{
    bool is_shared = session_draw(session, 2);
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

int session_wait(struct session *session, uint64_t id, struct fftd_outcome *outcome)
{
    *outcome = (struct fftd_outcome){ .size = sizeof *outcome };
    int code = fftd_wait(session->client, id, PATIENCE_MS, outcome);
    if (code == FFTD_TIMEOUT)
        program_fail("lost result: none came for %d ms", PATIENCE_MS);
    return code;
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
