/* Device memory in which a job or a stream keeps what one chunk leaves for the next. It counts as a
 * device array does. */
#ifndef DAEMON_SESSION_DEVICE_STATE_H
#define DAEMON_SESSION_DEVICE_STATE_H

#include "daemon/session/session.h"

/* Zeroed, it is none. */
struct device_state {
    struct device_memory *memory;
    struct account *account;
    uint64_t charged_bytes;
    unsigned worker;
    bool is_transient;
};

enum state_owner {
    STATE_OF_STREAM,
    STATE_OF_JOB,
    STATE_OF_ORDERED_JOB, /* it lies with the session's device arrays */
};

/* Makes none for 0 bytes. A job gets FAULT_BUSY if only other jobs are in its way. */
int device_state_open(struct device_state *state, struct session *session, enum state_owner owner,
                      uint64_t bytes, struct fault *fault);

/* Gives it to an order, which then runs on its worker. */
void device_state_lend(const struct device_state *state, struct job_order *order);

/* Once no job has it. */
void device_state_release(struct device_state *state);

#endif
