#include "daemon/session/peer.h"

#include <stdio.h>
#include <sys/socket.h>

struct peer peer_of_unix_socket(int socket)
{
    struct ucred credentials = { .uid = (uid_t)-1 };
    socklen_t length = sizeof credentials;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &length);
    return (struct peer){ .user_id = credentials.uid, .pid = credentials.pid };
}

struct peer_text peer_describe(const struct peer *peer)
{
    struct peer_text result;
    char name[2 * CLIENT_NAME_BYTES] = "", *end = name;
    for (const char *letter = peer->name; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            *end++ = '\\';
        *end++ = *letter;
    }
    if (peer_is_remote(peer))
        snprintf(result.text, sizeof result.text, "\"%s\" (%s, token on line %u)", name,
                 peer->address, peer->token_line);
    else
        snprintf(result.text, sizeof result.text, "\"%s\" (pid %d, uid %u)", name, peer->pid,
                 (uid_t)peer->user_id);
    return result;
}
