#include "protocol/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "protocol/common/text.h"

static const char *const names[FAULT_CODE_COUNT] = {
    [FAULT_NONE] = "ok",
    [FAULT_INVALID] = "invalid",
    [FAULT_TOO_LARGE] = "too_large",
    [FAULT_LIMIT] = "limit",
    [FAULT_BUSY] = "busy",
    [FAULT_NO_MEMORY] = "no_memory",
    [FAULT_CANCELLED] = "cancelled",
    [FAULT_FAILED] = "failed",
    [FAULT_DEVICE_LOST] = "device_lost",
    [FAULT_STOPPING] = "stopping",
    [FAULT_PROTOCOL] = "protocol",
    [FAULT_UNREACHABLE] = "unreachable",
    [FAULT_DISCONNECTED] = "disconnected",
    [FAULT_TIMEOUT] = "timeout",
    [FAULT_FORKED] = "forked",
    [FAULT_EXPIRED] = "expired",
    [FAULT_DENIED] = "denied",
    [FAULT_ARRAY_LOST] = "array_lost",
};

int fault_set(struct fault *fault, int code, const char *format, ...)
{
    char raw[sizeof fault->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy_printable(fault->message, sizeof fault->message, raw, strlen(raw));
    fault->code = code;
    return code;
}

const char *fault_name(int code)
{
    return code >= 0 && code < FAULT_CODE_COUNT ? names[code] : "unknown";
}

int fault_from_name(const char *name, size_t length)
{
    for (int code = FAULT_NONE + 1; code < FAULT_CODE_COUNT; code++)
        if (text_equals(name, length, names[code]))
            return code;
    return FAULT_FAILED;
}
