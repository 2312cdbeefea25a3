#include "daemon/memory/memfd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#define STAT_BLOCK_BYTES 512

static int refuse(const char *cause, struct fault *fault)
{
    return fault_set(fault, FAULT_INVALID, "descriptor: %s", cause);
}

int memfd_check(int descriptor, uint64_t *bytes, uint64_t *inode, struct fault *fault)
{
    if (descriptor < 0)
        return refuse("none came with the request", fault);
    /* The seals come first: they fix the size, and asking another file system can block. */
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs system;
    struct stat file;
    if (seals < 0 || fstatfs(descriptor, &system) != 0 || system.f_type != TMPFS_MAGIC)
        return refuse("must be a memfd on ordinary pages", fault);
    if (!(seals & F_SEAL_SHRINK))
        return refuse("must be a memfd that is sealed with F_SEAL_SHRINK", fault);
    if (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE) ||
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDWR)
        return refuse("the memfd must be readable and writable", fault);
    if (fstat(descriptor, &file) != 0 || file.st_size <= 0)
        return refuse("the memfd is empty", fault);
    if (file.st_blocks * STAT_BLOCK_BYTES < file.st_size)
        return refuse("the memfd's pages must all be allocated, as by fallocate", fault);
    *bytes = (uint64_t)file.st_size;
    *inode = file.st_ino;
    return 0;
}
