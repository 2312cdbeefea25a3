/* Arrays that stay on a device, and what a job does with them. */
#ifndef DAEMON_SESSION_DEVICE_ARRAY_H
#define DAEMON_SESSION_DEVICE_ARRAY_H

#include "daemon/session/handle.h"

struct device_array;

operation device_array_serve;

/* Refuses a type that device arrays and expressions cannot have, naming `key`. */
int device_check_dtype(const char *key, uint32_t dtype, struct fault *fault);

enum use_kind {
    USE_READS = 1 << 0, /* what was there before the job */
    USE_WRITES = 1 << 1,
    USE_OVERWRITES = 1 << 2, /* all of it */
};

/* The arrays of one job, each once and with a reference. Valid when zeroed. */
struct uses {
    struct use {
        struct device_array *array;
        unsigned kinds;
    } * list;
    uint32_t count, capacity;
};

/* Finds the view that the request's `key` gives, and notes its use. A job's views must be opened in
 * the order in which it uses them, with no other job's in between. */
int uses_open(struct uses *uses, struct session *session, const char *key,
              const struct view_request *given, bool is_output, struct device_view *found,
              struct fault *fault);
void uses_release(struct uses *uses);

/* For job `number`, once all earlier ones are answered: the cause of a failed array that it reads,
 * or NULL. */
const struct fault *uses_find_failure(const struct uses *uses, uint64_t number);
/* Marks the arrays that it writes as failed, or as good again. `fault` is NULL for success. */
void uses_settle(const struct uses *uses, const struct fault *fault);

/* For an output of job `number`, which was refused while earlier ones may still run. */
void device_array_refused(const struct session *session, uint64_t handle, uint64_t number,
                          const struct fault *fault);

#endif
