/* Decides how many jobs may be in flight. The daemon's limits are shared with other clients, so
 * keeping within them is not enough: "busy" pauses the sending and narrows a window, which each
 * completion widens again. */
#ifndef CLIENT_LIBRARY_CONNECTION_PACER_H
#define CLIENT_LIBRARY_CONNECTION_PACER_H

#include <stdbool.h>
#include <stdint.h>

struct pacer {
    uint64_t job_limit, inline_limit;
    uint64_t jobs, inline_bytes; /* in flight */
    uint64_t window;
    uint64_t pause_ns;  /* the latest pause since a completion */
    uint64_t resume_at; /* 0: not paused */
};

/* A limit of 0 is none. */
void pacer_set_limits(struct pacer *pacer, uint64_t jobs, uint64_t inline_bytes);

/* Nothing is in flight any more. The limits stay until the next daemon gives its own. */
void pacer_forget(struct pacer *pacer);

bool pacer_has_room(const struct pacer *pacer, uint64_t inline_bytes);
void pacer_job_began(struct pacer *pacer, uint64_t inline_bytes);
void pacer_job_ended(struct pacer *pacer, uint64_t inline_bytes, bool was_admitted);

void pacer_pause(struct pacer *pacer);
void pacer_pause_until(struct pacer *pacer, uint64_t moment);
void pacer_resume_if_due(struct pacer *pacer);

#endif
