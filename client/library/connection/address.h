/* Finding the daemon. */
#ifndef CLIENT_LIBRARY_CONNECTION_ADDRESS_H
#define CLIENT_LIBRARY_CONNECTION_ADDRESS_H

#include <netinet/in.h>

#include "protocol/fault.h"

#define ADDRESS_TEXT_BYTES 280
#define ADDRESS_MAX_HOSTS 8

/* Once a daemon's Unix socket is found it names that for good, so that a client never reconnects to
 * another. */
struct address {
    char text[ADDRESS_TEXT_BYTES]; /* a path or a URL; empty: search the default places */
    bool is_tcp;
    unsigned host_count;
    union host {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } hosts[ADDRESS_MAX_HOSTS];
};

/* NULL is the default that fftd.h describes. It blocks while a host's name is resolved. */
int address_parse(struct address *address, const char *text, struct fault *fault);

/* Gives a socket that does not block, and over TCP may still be connecting. Each `attempt` takes
 * the next of the host's addresses. FAULT_BUSY while a Unix listener's backlog is full. */
int address_dial(struct address *address, unsigned attempt, int *peer, struct fault *fault);

#endif
