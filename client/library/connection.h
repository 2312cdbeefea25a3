/* The socket to the daemon, and how it ends. Nothing here blocks. */
#ifndef CLIENT_LIBRARY_CONNECTION_H
#define CLIENT_LIBRARY_CONNECTION_H

#include "client/library/address.h"
#include "client/library/receiver.h"
#include "client/library/sender.h"

/* In the order of a connection's life. One that ends is absent again, or closed. */
enum connection_state {
    CONNECTION_ABSENT,
    CONNECTION_GREETING,
    CONNECTION_RESTORING, /* the client's handles */
    CONNECTION_READY,
    CONNECTION_DRAINING, /* the daemon is leaving, but may finish the jobs that it has */
    CONNECTION_CLOSING,  /* given up, but the daemon may still be writing to shared memory */
    CONNECTION_CLOSED,   /* for good */
};

struct connection {
    struct address address;
    int socket;      /* -1 while absent or closed */
    uint64_t serial; /* tells sockets apart, since their descriptors repeat */
    enum connection_state state;
    struct fault cause; /* of the latest end, or failure to connect */
    uint64_t close_at;  /* while greeting or closing */
    struct sender sender;
    struct receiver receiver;
};

/* What the connection waits for. */
struct interest {
    uint64_t serial; /* of the socket to read; 0 for none */
    bool write;
    uint64_t deadline;
};

/* Prepares a zeroed connection. Release it after a failure too; that does not close the socket. */
int connection_init(struct connection *connection, const char *address);
void connection_release(struct connection *connection);

/* Makes an absent connection a greeting one. A failure becomes its cause. */
int connection_dial(struct connection *connection, uint64_t answer_by);

/* Sends no more jobs, and ends the connection once all that is in flight is answered. */
void connection_drain(struct connection *connection, const struct fault *cause);

/* FAULT_DISCONNECTED, with the cause, once it is closed for good. */
int connection_check(const struct connection *connection, struct fault *fault);

/* Sends what it can, and works towards a connection if none is ready. */
void connection_send(fftd_client *client);

/* Reads once, then sends. True if there may be more to read already. */
bool connection_exchange(fftd_client *client);

struct interest connection_interest(const fftd_client *client);

#endif
