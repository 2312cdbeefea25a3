/* The first request of each connection. */
#ifndef CLIENT_LIBRARY_CONNECTION_HELLO_H
#define CLIENT_LIBRARY_CONNECTION_HELLO_H

#include "client/library/connection/request.h"

/* The texts must outlive it, and `token` may be NULL. NULL when out of memory. */
struct request *hello_create(struct connection *connection, const char *name, const char *token);

/* For one that has finished: gives the daemon's limits and features to the connection, or returns
 * the code of the request's fault. */
int hello_accept(struct request *request);

#endif
