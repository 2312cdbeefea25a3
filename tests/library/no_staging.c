#include "tests/library/no_staging.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool refuses;

__attribute__((visibility("default"))) int memfd_create(const char *name, unsigned flags)
{
    if (!refuses || strcmp(name, "fftd-staging") != 0)
        return (int)syscall(SYS_memfd_create, name, flags);
    errno = ENOMEM;
    return -1;
}

void no_staging_set(bool is_set)
{
    refuses = is_set;
}

int no_staging_connect(void **state)
{
    no_staging_set(true);
    return support_connect(state);
}

int no_staging_close(void **state)
{
    no_staging_set(false);
    return support_close(state);
}
