/* Finding the daemon. */
#ifndef CLIENT_LIBRARY_ADDRESS_H
#define CLIENT_LIBRARY_ADDRESS_H

#include <sys/un.h>

#include "protocol/fault.h"

/* Once a daemon is found it names that socket for good, so that a client never reconnects to
 * another. */
struct address {
    char path[sizeof((struct sockaddr_un){ 0 }.sun_path)]; /* empty: search the default places */
};

/* NULL is the default that fftd.h describes. */
int address_parse(struct address *address, const char *text, struct fault *fault);

/* Connects a socket that does not block. FAULT_BUSY while the listener's backlog is full. */
int address_connect(int peer, struct address *address, struct fault *fault);

#endif
