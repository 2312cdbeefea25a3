/* A signal that comes in pieces. What one piece leaves for the next stays in host memory: the
 * samples of steps that are not yet whole, and the partial results of a row. Only some specs have
 * state on a device instead of the latter. */
#ifndef DAEMON_SESSION_STREAM_H
#define DAEMON_SESSION_STREAM_H

#include "daemon/session/run.h"

struct stream {
    struct handle handle;
    uint64_t references;
    struct account *account;
    struct prepared *prepared;
    struct arrays arrays; /* for the next piece */
    struct cursor cursor;
    struct block *carry, *open_row;
    uint64_t carry_end;
    struct device_state device_state;

    struct session *session;
    struct chore chore; /* while pushes wait for credit */
    struct sequence *sequence;
    TAILQ_HEAD(push_list, push) pushes; /* that are not answered, in order */
    struct push *unfed; /* the first of them whose input the engine lacks, or some of it */
    uint64_t next_number;
    uint64_t broken_from; /* the first piece that fails, with this cause; else UINT64_MAX */
    struct fault cause;

    struct task watch;
    bool is_watched;
};

operation stream_serve;

/* NULL if the session has no such stream. */
struct stream *stream_find(const struct session *session, uint64_t number, struct fault *fault);
void stream_release(struct stream *stream);

#endif
