/* One client of the soak: its connection, its memory and its counts. Failures end the program. */
#ifndef SOAK_SESSION_H
#define SOAK_SESSION_H

#include <fftd.h>
#include <stdbool.h>

#define SESSION_DEPTH 4 /* the most jobs in flight */

struct tally {
    uint64_t checked, cancelled, abandoned, lost; /* jobs */
    uint64_t large;                               /* of those that were checked */
    uint64_t connections, buffers, plans, arrays, streams, device_arrays;
};

struct session {
    fftd_client *client; /* NULL between connections */
    uint64_t seed, draws;
    uint64_t copy_threads;
    bool expects_kills; /* of the daemon; otherwise its loss is a failure */
    struct tally tally;
};

/* How an episode goes: it makes what it needs, runs some jobs, and frees it all. */
struct episode {
    uint64_t jobs, depth;
    bool is_large;  /* its jobs are, and they mostly lie in ordinary memory */
    bool is_steady; /* its jobs are alike and seldom cancelled, so that a worker leases its ring */
    bool walks_out; /* the client closes while it holds everything and has jobs in flight */
};

struct memory {
    char *at;
    bool is_shared;
};

void session_connect(struct session *session);
/* Accepts a session that has left already. */
void session_leave(struct session *session);

/* A random number below `bound`. */
uint64_t session_draw(struct session *session, uint64_t bound);

/* Shared or ordinary, at random. */
struct memory session_allocate(struct session *session, const struct episode *episode,
                               uint64_t bytes);
/* Also once the client has left. */
void session_free(struct session *session, struct memory memory);

/* A resident array with one axis. */
fftd_array *session_create_array(struct session *session, uint32_t dtype, uint64_t count,
                                 const void *values);
/* Also of NULL, and once the client has left. */
void session_destroy_array(const struct session *session, fftd_array *array);

/* Takes the next outcome, and returns its code. One that never comes ends the program. */
int session_wait(struct session *session, struct fftd_outcome *outcome);

/* Whether a job that libfftd cannot send again has ended with a daemon that was killed. */
bool session_was_killed(const struct session *session, int code);

struct fftd_spec session_spec(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
