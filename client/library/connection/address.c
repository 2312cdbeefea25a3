#include "client/library/connection/address.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/library/connection/tcp.h"
#include "client/library/error.h"

#define SYSTEM_SOCKET "/run/fftd/fftd.sock"
#define MAX_PATH_BYTES (sizeof((struct sockaddr_un){ 0 }.sun_path) - 1)

/* Fewer wake-ups for inline samples. The kernel caps it at net.core.wmem_max. */
static const int send_buffer_bytes = 1 << 20;

/* A relative path becomes absolute where that fits, since the process may change directory. */
static void set_path(struct address *address, const char *path)
{
    char directory[sizeof address->text];
    if (*path == '/' || !getcwd(directory, sizeof directory) ||
        (size_t)snprintf(address->text, sizeof address->text, "%s/%s", directory, path) >
            MAX_PATH_BYTES)
        memcpy(address->text, path, strlen(path) + 1);
}

int address_parse(struct address *address, const char *text, struct fault *fault)
{
    *address = (struct address){ 0 };
    if (!text) {
        text = secure_getenv("FFTD_ADDRESS");
        if (!text || !*text)
            return 0;
    }
    if (!*text)
        return fault_set(fault, FAULT_INVALID, "address: is empty");
    if (strstr(text, "://"))
        return tcp_resolve(address, text, fault);
    if (strlen(text) > MAX_PATH_BYTES)
        return fault_set(fault, FAULT_INVALID,
                         "address: too long for a socket, at %zu bytes of at most %zu: %s",
                         strlen(text), MAX_PATH_BYTES, text);
    set_path(address, text);
    return 0;
}

/* FAULT_UNREACHABLE leaves its cause in errno. Any other result makes `path` the address. */
static int try_path(int peer, const char *path, struct address *address, struct fault *fault)
{
    struct sockaddr_un name = { .sun_family = AF_UNIX };
    size_t length = strlen(path);
    if (length > MAX_PATH_BYTES) {
        errno = ENAMETOOLONG;
        return FAULT_UNREACHABLE;
    }
    memcpy(name.sun_path, path, length + 1);
    bool failed = connect(peer, (const struct sockaddr *)&name, sizeof name) != 0;
    if (failed && errno != EAGAIN)
        return FAULT_UNREACHABLE;
    memcpy(address->text, name.sun_path, sizeof name.sun_path);
    return failed ? fault_set(fault, FAULT_BUSY, "too many connections wait to be accepted") : 0;
}

static const char *remedy(void)
{
    return errno == EACCES || errno == EPERM
               ? "ask for access to the socket and its directory"
               : "start one with \"fftd --socket PATH\" and set FFTD_ADDRESS to that path";
}

static int search(int peer, const char *directory, struct address *address, struct fault *fault)
{
    /* One byte more than fits, so that a path that was cut is refused. */
    char path[MAX_PATH_BYTES + 2], cause[64];
    snprintf(path, sizeof path, "%s/fftd/fftd.sock", directory);
    int code = try_path(peer, path, address, fault);
    if (code != FAULT_UNREACHABLE)
        return code;
    snprintf(cause, sizeof cause, "%m");
    code = try_path(peer, SYSTEM_SOCKET, address, fault);
    if (code != FAULT_UNREACHABLE)
        return code;
    return fault_set(fault, code, "cannot reach a daemon at %s (%s) or " SYSTEM_SOCKET " (%m): %s",
                     path, cause, remedy());
}

static int connect_unix(int peer, struct address *address, struct fault *fault)
{
    const char *directory = *address->text ? NULL : secure_getenv("XDG_RUNTIME_DIR");
    if (directory && *directory)
        return search(peer, directory, address, fault);
    const char *path = *address->text ? address->text : SYSTEM_SOCKET;
    int code = try_path(peer, path, address, fault);
    if (code != FAULT_UNREACHABLE)
        return code;
    return fault_set(fault, code, "cannot reach a daemon at %s (%m): %s", path, remedy());
}

int address_dial(struct address *address, unsigned attempt, int *peer, struct fault *fault)
{
    const union host *host =
        address->is_tcp ? &address->hosts[attempt % address->host_count] : NULL;
    *peer =
        socket(host ? host->any.sa_family : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*peer < 0)
        return error_describe_errno(fault, "make a socket");
    if (!host)
        setsockopt(*peer, SOL_SOCKET, SO_SNDBUF, &send_buffer_bytes, sizeof send_buffer_bytes);
    int code = host ? tcp_connect(*peer, host, fault) : connect_unix(*peer, address, fault);
    if (code) {
        close(*peer);
        *peer = -1;
    }
    return code;
}
