#include "client/library/address.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "client/library/error.h"

#define SYSTEM_SOCKET "/run/fftd/fftd.sock"
#define MAX_PATH_BYTES (sizeof((struct sockaddr_un){ 0 }.sun_path) - 1)

/* Leaves the cause of a failure in errno. */
static bool connect_path(int peer, const char *path)
{
    struct sockaddr_un name = { .sun_family = AF_UNIX };
    size_t length = strlen(path);
    if (length > MAX_PATH_BYTES) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(name.sun_path, path, length + 1);
    while (connect(peer, (const struct sockaddr *)&name, sizeof name) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static const char *remedy(void)
{
    return errno == EACCES || errno == EPERM
               ? "ask for access to the socket and its directory"
               : "start one with \"fftd --socket PATH\" and set FFTD_ADDRESS to that path";
}

static int connect_named(int peer, const char *address)
{
    if (!*address)
        return fault_set(error_latest(), FAULT_INVALID, "address: is empty");
    if (strstr(address, "://"))
        return fault_set(error_latest(), FAULT_INVALID,
                         "address: %s is not the path of a Unix socket", address);
    if (strlen(address) > MAX_PATH_BYTES)
        return fault_set(error_latest(), FAULT_INVALID,
                         "address: too long for a socket, at %zu bytes of at most %zu: %s",
                         strlen(address), MAX_PATH_BYTES, address);
    if (connect_path(peer, address))
        return 0;
    return fault_set(error_latest(), FAULT_UNREACHABLE, "cannot reach a daemon at %s (%m): %s",
                     address, remedy());
}

static int connect_default(int peer)
{
    const char *directory = secure_getenv("XDG_RUNTIME_DIR");
    if (!directory || !*directory)
        return connect_named(peer, SYSTEM_SOCKET);

    /* One byte more than fits, so that a path that was cut is refused. */
    char path[MAX_PATH_BYTES + 2], cause[64];
    snprintf(path, sizeof path, "%s/fftd/fftd.sock", directory);
    if (connect_path(peer, path))
        return 0;
    snprintf(cause, sizeof cause, "%m");
    if (connect_path(peer, SYSTEM_SOCKET))
        return 0;
    return fault_set(error_latest(), FAULT_UNREACHABLE,
                     "cannot reach a daemon at %s (%s) or " SYSTEM_SOCKET " (%m): %s", path, cause,
                     remedy());
}

int address_connect(int peer, const char *address)
{
    if (!address) {
        const char *chosen = secure_getenv("FFTD_ADDRESS");
        address = chosen && *chosen ? chosen : NULL;
    }
    return address ? connect_named(peer, address) : connect_default(peer);
}
