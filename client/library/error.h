/* The calling thread's latest failure, which fftd_last_error() shows. Unless its header says
 * otherwise, a function that returns an error code without taking a fault has set it. */
#ifndef CLIENT_LIBRARY_ERROR_H
#define CLIENT_LIBRARY_ERROR_H

#include <stdbool.h>

#include "protocol/fault.h"

/* Set it only for a failure that the current call returns. */
struct fault *error_latest(void);

/* Each sets the latest failure and returns its code. */
int error_null(const char *argument);
int error_from_errno(const char *action);

/* The same as error_from_errno(), for another fault. */
int error_describe_errno(struct fault *fault, const char *action);

/* Returns the fault's code, and makes it the latest failure unless that is 0. */
int error_report(const struct fault *fault);

/* Whether a code blames the daemon and not the request, so that another daemon may do better. */
static inline bool error_means_daemon_lost(int code)
{
    return code == FAULT_DEVICE_LOST || code == FAULT_STOPPING || code == FAULT_DISCONNECTED;
}

#endif
