/* Where the unfinished requests of one connection stand. */
#ifndef CLIENT_LIBRARY_CONNECTION_QUEUES_H
#define CLIENT_LIBRARY_CONNECTION_QUEUES_H

#include "client/library/connection/request.h"

/* The queues of what is left to send, in order of precedence. */
enum lane {
    LANE_SETUP,    /* the only one that moves until the connection is ready */
    LANE_UNPACED,  /* all but jobs, and jobs between two frames of their input */
    LANE_SUSPECTS, /* each goes alone, and holds up the lanes below until it has finished */
    LANE_RETRIED,  /* by id, which keeps a stream's pieces in order */
    LANE_URGENT,
    LANE_JOBS,
    LANE_PARKED, /* never moves: these wait for a handle that is still being made */
    LANE_COUNT
};

struct queues {
    struct request_list lanes[LANE_COUNT];
    struct request_list in_flight;
    struct request_list long_polls; /* in flight too, but nothing waits for them */
    struct request_list wrapped;    /* those in flight that have a window, by their stages' links */
    uint64_t suspects, jobs;        /* unfinished, queued or not */
};

void queues_init(struct queues *queues);

/* Puts it at the end of `list`, or for NULL in none. */
void queues_move(struct request *request, struct request_list *list);
void queues_move_all(struct request_list *from, struct request_list *to);

/* Puts a request that is to be sent in its lane. */
void queues_add(struct queues *queues, struct request *request);

/* The request whose frame should go next, or NULL. */
struct request *queues_next(const struct connection *connection);

/* Whether the daemon has a job that writes to shared memory. */
bool queues_write_shared_memory(const struct queues *queues);

bool queues_are_queued(const struct queues *queues);

/* Whether one that has begun, or a step of the setup, is still to be answered. */
bool queues_await_answer(const struct queues *queues);
bool queues_await_long_poll(const struct queues *queues);

/* queues_await_answer(), but for jobs on device arrays that have been sent. One of those may run
 * until it is cancelled. */
bool queues_hold_up_restoring(const struct queues *queues);

#endif
