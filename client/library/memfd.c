#include "client/library/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/library/close.h"
#include "protocol/common/sizes.h"

/* A signal undoes a whole fallocate(), so one large call might never end under a timer. */
#define ALLOCATION_STEP (2 * MIB)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

int memfd_check_size(size_t bytes, struct fault *fault)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), most = (size_t)sysconf(_SC_PHYS_PAGES) * page;
    const char *bound = "this machine's memory";
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < most) {
        most = file_size.rlim_cur / page * page;
        bound = "the file size limit (ulimit -f)";
    }
    if (bytes > most)
        return fault_set(fault, FAULT_TOO_LARGE, "bytes: %zu is more than %s, %zu", bytes, bound,
                         most);
    return bytes > 0 ? 0 : fault_set(fault, FAULT_INVALID, "bytes: must be 1 or more");
}

void *memfd_map(const char *name, size_t bytes, int *descriptor)
{
    *descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*descriptor < 0)
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    if (memory != MAP_FAILED)
        return memory;
    int error = errno;
    close_once(descriptor);
    errno = error;
    return NULL;
}

/* The pages are allocated here so that they are charged to this process, not to the daemon. */
int memfd_fill(int descriptor, void *memory, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        size_t step = smaller(bytes - done, ALLOCATION_STEP);
        if (fallocate(descriptor, 0, (off_t)done, (off_t)step) == 0)
            done += step;
        else if (errno != EINTR)
            return errno;
    }
    if (fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return errno;
    madvise(memory, bytes, MADV_POPULATE_WRITE);
    return 0;
}

void *memfd_make(const char *name, size_t bytes, int *descriptor)
{
    struct fault unused;
    *descriptor = -1;
    void *memory = memfd_check_size(bytes, &unused) ? NULL : memfd_map(name, bytes, descriptor);
    if (!memory || !memfd_fill(*descriptor, memory, bytes))
        return memory;
    munmap(memory, bytes);
    close_once(descriptor);
    return NULL;
}
