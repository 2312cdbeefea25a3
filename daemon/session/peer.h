/* Who is at the other end of a session. */
#ifndef DAEMON_SESSION_PEER_H
#define DAEMON_SESSION_PEER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CLIENT_NAME_BYTES 64
#define PEER_ADDRESS_BYTES 72

struct peer {
    uint64_t user_id; /* a uid, or a token's user */
    char name[CLIENT_NAME_BYTES];
    pid_t pid;                        /* on the Unix socket */
    unsigned token_line;              /* on TCP; otherwise 0 */
    char address[PEER_ADDRESS_BYTES]; /* on TCP */
};

struct peer_text {
    char text[2 * CLIENT_NAME_BYTES + PEER_ADDRESS_BYTES + 48];
};

static inline bool peer_is_remote(const struct peer *peer)
{
    return peer->token_line > 0;
}

struct peer peer_of_unix_socket(int socket);

/* For the log. The name is in quotes, with a backslash before its own quotes and backslashes. */
struct peer_text peer_describe(const struct peer *peer);

#endif
