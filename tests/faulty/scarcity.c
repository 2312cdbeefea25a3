/* For LD_PRELOAD. It fails the calls that take memory, threads and descriptors, as the trigger in
 * the file FFTD_SCARCE says, and counts the blocks and mappings that have not been given back. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/faulty/caller.h"
#include "tests/faulty/census.h"
#include "tests/faulty/trigger.h"

#define CALLER caller_at(__builtin_return_address(0))
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #name);                                                        \
        (__typeof__(&(name)))next;                                                                 \
    })

static struct trigger *trigger;
static bool is_owner;

__attribute__((constructor)) static void attach(void)
{
    uint64_t nobody = 0;
    trigger = trigger_open("FFTD_SCARCE");
    if (!trigger)
        return;
    is_owner = atomic_compare_exchange_strong(&trigger->owner, &nobody, (uint64_t)getpid());
    caller_init();
}

static bool fails(struct caller caller, const char *call, int error)
{
    if (!caller.may_fail || !trigger_fires(trigger, call, caller.offset))
        return false;
    errno = error;
    return true;
}

static void *count_block(bool is_counted, void *block)
{
    if (is_counted && is_owner && block) {
        census_add(block);
        trigger->blocks++;
    }
    return block;
}

static bool forget_block(void *block)
{
    if (!is_owner || !census_remove(block))
        return false;
    trigger->blocks--;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
/* The last calls of these two are tail calls: LeakSanitizer must see when the loader is the caller.
 */
void *malloc(size_t bytes)
{
    struct caller caller = CALLER;
    if (fails(caller, __func__, ENOMEM))
        return NULL;
    if (caller.is_counted)
        return count_block(true, NEXT(malloc)(bytes));
    return NEXT(malloc)(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    struct caller caller = CALLER;
    if (fails(caller, __func__, ENOMEM))
        return NULL;
    if (caller.is_counted)
        return count_block(true, NEXT(calloc)(count, bytes));
    return NEXT(calloc)(count, bytes);
}

void *realloc(void *block, size_t bytes)
{
    struct caller caller = CALLER;
    if (fails(caller, __func__, ENOMEM))
        return NULL;
    bool is_counted = forget_block(block) || caller.is_counted;
    return count_block(is_counted, NEXT(realloc)(block, bytes));
}

/* A sanitizer's version would not come through malloc(). */
char *strdup(const char *text)
{
    struct caller caller = CALLER;
    size_t bytes = strlen(text) + 1;
    char *copy = fails(caller, __func__, ENOMEM) ? NULL : NEXT(malloc)(bytes);
    return copy ? count_block(caller.is_counted, memcpy(copy, text, bytes)) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t bytes)
{
    struct caller caller = CALLER;
    int error =
        fails(caller, __func__, ENOMEM) ? ENOMEM : NEXT(posix_memalign)(block, alignment, bytes);
    if (!error)
        count_block(caller.is_counted, *block);
    return error;
}

void free(void *block)
{
    /* dlsym() frees its last error, so looking this function up can come back here. */
    static _Atomic bool is_looking_up;
    static void (*_Atomic next_free)(void *block);
    if (!next_free && !atomic_exchange(&is_looking_up, true))
        next_free = NEXT(free);
    forget_block(block);
    if (next_free)
        next_free(block);
}

void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
    struct caller caller = CALLER;
    if (fails(caller, __func__, ENOMEM))
        return MAP_FAILED;
    void *mapping = NEXT(mmap)(address, bytes, protection, flags, file, offset);
    if (caller.is_counted && is_owner && mapping != MAP_FAILED) {
        census_add(mapping);
        trigger->mappings++;
    }
    return mapping;
}

int munmap(void *address, size_t bytes)
{
    if (is_owner && census_remove(address))
        trigger->mappings--;
    return NEXT(munmap)(address, bytes);
}

int memfd_create(const char *name, unsigned flags)
{
    return fails(CALLER, __func__, EMFILE) ? -1 : NEXT(memfd_create)(name, flags);
}

int fallocate(int file, int mode, off_t offset, off_t bytes)
{
    return fails(CALLER, __func__, ENOSPC) ? -1 : NEXT(fallocate)(file, mode, offset, bytes);
}

int socket(int domain, int type, int protocol)
{
    return fails(CALLER, __func__, EMFILE) ? -1 : NEXT(socket)(domain, type, protocol);
}

int socketpair(int domain, int type, int protocol, int ends[2])
{
    return fails(CALLER, __func__, EMFILE) ? -1 : NEXT(socketpair)(domain, type, protocol, ends);
}

/* Never after another failure: a client rightly waits for as long as it cannot be accepted. */
int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    if (trigger && !trigger->fired && fails(CALLER, __func__, EMFILE))
        return -1;
    return NEXT(accept4)(listener, address, size, flags);
}

int eventfd(unsigned count, int flags)
{
    return fails(CALLER, __func__, EMFILE) ? -1 : NEXT(eventfd)(count, flags);
}

int epoll_create1(int flags)
{
    return fails(CALLER, __func__, EMFILE) ? -1 : NEXT(epoll_create1)(flags);
}

int epoll_ctl(int epoll, int operation, int file, struct epoll_event *event)
{
    if (operation == EPOLL_CTL_ADD && fails(CALLER, __func__, ENOMEM))
        return -1;
    return NEXT(epoll_ctl)(epoll, operation, file, event);
}

int timerfd_create(clockid_t clock, int flags)
{
    return fails(CALLER, __func__, EMFILE) ? -1 : NEXT(timerfd_create)(clock, flags);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *context)
{
    return fails(CALLER, __func__, EAGAIN) ? EAGAIN
                                           : NEXT(pthread_create)(thread, attributes, run, context);
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[],
                char *const environment[])
{
    if (fails(CALLER, __func__, EAGAIN))
        return EAGAIN;
    return NEXT(posix_spawn)(pid, path, actions, attributes, arguments, environment);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
