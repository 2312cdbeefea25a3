#include "client/library/calls/sized.h"

#include <string.h>

#include "client/library/error.h"

/* No release will come near it: a larger size was never set. */
#define MAX_STRUCT_BYTES 4096

static size_t size_of(const void *theirs)
{
    return *(const size_t *)theirs;
}

int sized_check(const void *theirs, const char *name)
{
    if (!theirs)
        return error_null(name);
    size_t size = size_of(theirs);
    if (size == 0 || size % sizeof size != 0 || size > MAX_STRUCT_BYTES)
        return fault_set(error_latest(), FAULT_INVALID,
                         "%s.size: is %zu; set it to the struct's sizeof", name, size);
    return 0;
}

int sized_read(void *ours, size_t our_size, const void *theirs, const char *name)
{
    memset(ours, 0, our_size);
    int code = sized_check(theirs, name);
    if (code)
        return code;
    size_t size = size_of(theirs);
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at])
            return fault_set(error_latest(), FAULT_INVALID,
                             "%s: sets a field at byte %zu, which libfftd " FFTD_VERSION
                             " does not have",
                             name, at);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return 0;
}

void sized_write(void *theirs, const void *ours, size_t our_size)
{
    size_t size = size_of(theirs), common = size < our_size ? size : our_size;
    memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, common - sizeof size);
    memset((char *)theirs + common, 0, size - common);
}
