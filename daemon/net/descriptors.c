#include "daemon/net/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The most that one message carries. The kernel closes, in this thread, any that do not fit. */
#define MESSAGE_DESCRIPTORS 253

/* The kernel gives out the lowest free number. */
static bool is_in_reserve(int descriptor)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)descriptor >= limit.rlim_cur / 4 * 3;
}

bool descriptors_hold_reserve(const struct descriptors *descriptors)
{
    for (unsigned i = 0; i < descriptors->count; i++)
        if (is_in_reserve(descriptors->pending[i]))
            return true;
    return false;
}

bool descriptors_are_short(int any)
{
    int next = fcntl(any, F_DUPFD_CLOEXEC, 0);
    if (next >= 0)
        close(next);
    return next < 0 || is_in_reserve(next);
}

static void on_closed(uv_fs_t *request)
{
    uv_fs_req_cleanup(request);
    free(request);
}

void descriptor_discard(uv_loop_t *loop, int descriptor)
{
    static const struct linger never = { 0 };
    setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &never, sizeof never);
    /* The reserve must be free again at once, and closing a memfd waits for nobody. */
    bool is_urgent = is_in_reserve(descriptor) && fcntl(descriptor, F_GET_SEALS) >= 0;
    uv_fs_t *request = is_urgent ? NULL : malloc(sizeof *request);
    if (request)
        uv_fs_close(loop, request, descriptor, on_closed);
    else
        close(descriptor);
}

void descriptor_hang_up(uv_loop_t *loop, int socket)
{
    int unread = 0;
    shutdown(socket, SHUT_RDWR);
    if (ioctl(socket, FIONREAD, &unread) == 0 && unread == 0)
        close(socket);
    else
        descriptor_discard(loop, socket);
}

static bool keep_all(struct descriptors *descriptors, uv_loop_t *loop, struct cmsghdr *header)
{
    bool fit = true;
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= header->cmsg_len; at += sizeof(int)) {
        int descriptor;
        memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
        fit = descriptors->count < DESCRIPTORS_PENDING;
        if (fit)
            descriptors->pending[descriptors->count++] = descriptor;
        else
            descriptor_discard(loop, descriptor);
    }
    return fit;
}

ssize_t descriptors_receive(struct descriptors *descriptors, uv_loop_t *loop, int socket,
                            void *target, size_t capacity)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MESSAGE_DESCRIPTORS * sizeof(int))];
    struct iovec space = { target, capacity };
    struct msghdr message = {
        .msg_iov = &space, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control
    };
    ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (count < 0)
        return count;
    bool is_whole = !(message.msg_flags & MSG_CTRUNC);
    for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header;
         header = CMSG_NXTHDR(&message, header))
        if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
            is_whole &= keep_all(descriptors, loop, header);
    if (is_whole)
        return count;
    errno = ETOOMANYREFS;
    return -1;
}

int descriptors_take(struct descriptors *descriptors)
{
    if (descriptors->count == 0)
        return -1;
    int oldest = descriptors->pending[0];
    memmove(descriptors->pending, descriptors->pending + 1, --descriptors->count * sizeof oldest);
    return oldest;
}

void descriptors_discard_all(struct descriptors *descriptors, uv_loop_t *loop)
{
    while (descriptors->count > 0)
        descriptor_discard(loop, descriptors->pending[--descriptors->count]);
}
