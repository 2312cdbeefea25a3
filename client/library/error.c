#include "client/library/error.h"

#include <errno.h>

#include "client/include/fftd.h"

#define SAME_CODE(name) _Static_assert((int)FFTD_##name == (int)FAULT_##name, #name)
SAME_CODE(INVALID);
SAME_CODE(TOO_LARGE);
SAME_CODE(LIMIT);
SAME_CODE(BUSY);
SAME_CODE(NO_MEMORY);
SAME_CODE(CANCELLED);
SAME_CODE(FAILED);
SAME_CODE(DEVICE_LOST);
SAME_CODE(STOPPING);
SAME_CODE(PROTOCOL);
SAME_CODE(UNREACHABLE);
SAME_CODE(DISCONNECTED);
SAME_CODE(TIMEOUT);
SAME_CODE(FORKED);
SAME_CODE(EXPIRED);
SAME_CODE(DENIED);
SAME_CODE(ARRAY_LOST);
_Static_assert(FFTD_ARRAY_LOST + 1 == FAULT_CODE_COUNT, "every code is public");

static _Thread_local struct fault latest;

struct fault *error_latest(void)
{
    return &latest;
}

int error_null(const char *argument)
{
    return fault_set(&latest, FAULT_INVALID, "%s: must not be NULL", argument);
}

int error_describe_errno(struct fault *fault, const char *action)
{
    int code = errno == EMFILE || errno == ENFILE ? FAULT_LIMIT : FAULT_NO_MEMORY;
    return fault_set(fault, code, "cannot %s: %m", action);
}

int error_from_errno(const char *action)
{
    return error_describe_errno(&latest, action);
}

int error_report(const struct fault *fault)
{
    if (fault->code)
        latest = *fault;
    return fault->code;
}

const char *fftd_last_error(void)
{
    return latest.message;
}

const char *fftd_error_name(int error)
{
    return fault_name(error);
}
