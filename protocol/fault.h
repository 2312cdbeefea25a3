/* Error codes, and an error with its cause. */
#ifndef PROTOCOL_FAULT_H
#define PROTOCOL_FAULT_H

#include <stdbool.h>
#include <stddef.h>

/* The values are those of the public fftd_error. */
enum fault_code {
    FAULT_NONE,
    FAULT_INVALID,
    FAULT_TOO_LARGE,
    FAULT_LIMIT,
    FAULT_BUSY,
    FAULT_NO_MEMORY,
    FAULT_CANCELLED,
    FAULT_FAILED,
    FAULT_DEVICE_LOST,
    FAULT_STOPPING,
    FAULT_PROTOCOL,
    FAULT_UNREACHABLE,
    FAULT_DISCONNECTED,
    FAULT_TIMEOUT,
    FAULT_FORKED,
    FAULT_EXPIRED,
    FAULT_DENIED,
    FAULT_ARRAY_LOST,
    FAULT_CODE_COUNT
};

struct fault {
    int code;
    char message[380];
};

/* Returns `code`. The message is made one line of valid UTF-8, whatever the arguments hold, and
 * they may include the fault's own message. */
int fault_set(struct fault *fault, int code, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));

static inline int fault_no_memory(struct fault *fault)
{
    fault_set(fault, FAULT_NO_MEMORY, "out of memory");
    return FAULT_NO_MEMORY;
}

/* Whether a daemon may send it. The others are a client library's own. */
static inline bool fault_is_on_wire(int code)
{
    return code < FAULT_UNREACHABLE || code == FAULT_EXPIRED || code == FAULT_DENIED;
}

const char *fault_name(int code);

/* A name from a later release reads as FAULT_FAILED. */
int fault_from_name(const char *name, size_t length);

#endif
