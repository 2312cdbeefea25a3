/* The calling thread's latest failure, which fftd_last_error() shows. */
#ifndef CLIENT_LIBRARY_ERROR_H
#define CLIENT_LIBRARY_ERROR_H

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

#endif
