/* The socket to the daemon, and how it ends. Nothing here blocks. */
#ifndef CLIENT_LIBRARY_CONNECTION_H
#define CLIENT_LIBRARY_CONNECTION_H

#include "client/library/receiver.h"
#include "client/library/sender.h"

enum connection_state {
    CONNECTION_OPEN,
    CONNECTION_CLOSING, /* given up, but the daemon may still be writing to shared memory */
    CONNECTION_CLOSED,
};

struct connection {
    int socket; /* stays open until the client closes, since another thread may be polling it */
    enum connection_state state;
    struct fault cause; /* why it is not open */
    uint64_t close_at;
    struct sender sender;
    struct receiver receiver;
};

/* What the connection waits for. */
struct interest {
    bool read, write;
    uint64_t deadline;
};

/* Gives a zeroed connection its socket, which the caller connects. Release it after a failure too;
 * that does not close the socket. */
int connection_open(struct connection *connection);
void connection_release(struct connection *connection);

/* FAULT_DISCONNECTED, with the cause, unless it is open. */
int connection_check(const struct connection *connection, struct fault *fault);

void connection_send(fftd_client *client);

/* Reads once, then sends. True if there may be more to read already. */
bool connection_exchange(fftd_client *client);

struct interest connection_interest(const fftd_client *client);

#endif
