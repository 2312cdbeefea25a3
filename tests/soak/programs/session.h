/* One client of the soak: its connection, its memory and its counts. Failures end the program. */
#ifndef SOAK_SESSION_H
#define SOAK_SESSION_H

#include <fftd.h>
#include <stdbool.h>

struct tally {
    uint64_t checked, cancelled, abandoned; /* jobs */
    uint64_t connections, buffers, plans, filters, streams;
};

struct session {
    fftd_client *client;
    uint64_t seed, draws;
    uint64_t scale; /* multiplies the size of every job */
    struct tally tally;
};

struct memory {
    void *at;
    bool is_shared;
};

/* A random number below `bound`. */
uint64_t session_draw(struct session *session, uint64_t bound);

/* Shared or ordinary, at random. */
struct memory session_allocate(struct session *session, uint64_t bytes);
/* Also once the client is closed and NULL. */
void session_free(struct session *session, struct memory memory);

/* Returns the job's code. An outcome that never comes ends the program. */
int session_wait(struct session *session, uint64_t id, struct fftd_outcome *outcome);

struct fftd_spec session_spec(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
