#include "tests/faulty/trigger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct trigger *trigger_open(const char *variable)
{
    const char *path = getenv(variable);
    if (!path)
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    /* scarcity.so does not count this name. */
    void *trigger =
        mmap64(NULL, sizeof(struct trigger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (trigger == MAP_FAILED)
        abort();
    close(file);
    return trigger;
}

bool trigger_fires(struct trigger *trigger, const char *call, uintptr_t offset)
{
    if (!trigger || !trigger->last)
        return false;
    uint64_t number = ++trigger->calls;
    if (number < trigger->first || number > trigger->last)
        return false;
    if (trigger->fired++ == 0)
        snprintf(trigger->site, sizeof trigger->site, "%s@%#" PRIxPTR, call, offset);
    return true;
}
