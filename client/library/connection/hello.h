/* The first request of each connection. */
#ifndef CLIENT_LIBRARY_CONNECTION_HELLO_H
#define CLIENT_LIBRARY_CONNECTION_HELLO_H

#include <stdbool.h>

#include "client/library/connection/connection.h"

/* A good answer goes to recovery_greeted(); any other ends the connection. False when out of
 * memory. */
bool hello_queue(struct connection *connection);

#endif
