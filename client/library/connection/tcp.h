/* Addresses of the form tcp://HOST:PORT. */
#ifndef CLIENT_LIBRARY_CONNECTION_TCP_H
#define CLIENT_LIBRARY_CONNECTION_TCP_H

#include "client/library/connection/address.h"

int tcp_resolve(struct address *address, const char *url, struct fault *fault);

/* Starts to connect. A later failure shows in the socket's first write or read. */
int tcp_connect(int peer, const union host *host, struct fault *fault);

#endif
