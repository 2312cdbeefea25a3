/* A socket to a daemon, and how it ends. Nothing here blocks. */
#ifndef CLIENT_LIBRARY_CONNECTION_CONNECTION_H
#define CLIENT_LIBRARY_CONNECTION_CONNECTION_H

#include "client/library/connection/pacer.h"
#include "client/library/connection/queues.h"
#include "client/library/connection/receiver.h"
#include "client/library/connection/sender.h"
#include "client/library/pool/recovery.h"

/* In the order of a connection's life. One that ends is absent again, or closed. */
enum connection_state {
    CONNECTION_ABSENT,
    CONNECTION_HANDSHAKE,
    CONNECTION_RESTORING, /* the client's handles */
    CONNECTION_READY,
    CONNECTION_DRAINING, /* the daemon is leaving, but may finish the jobs that it has */
    CONNECTION_CLOSING,  /* given up, but the daemon may still be writing to shared memory */
    CONNECTION_CLOSED,   /* for good */
};

/* What the connection waits for. */
struct interest {
    uint64_t serial; /* of the socket to read; 0 for none */
    bool write;
    uint64_t deadline;
};

struct connection {
    fftd_client *client;
    unsigned index; /* among the client's */
    unsigned dials;
    int socket;      /* -1 while absent or closed */
    uint64_t serial; /* tells sockets apart, since their descriptors repeat */
    enum connection_state state;
    struct fault cause; /* of the latest end, or failure to connect */
    uint64_t close_at;  /* while greeting or closing */
    bool lacks_handles; /* that were made on another connection; no new request goes meanwhile */
    struct interest polled, shown; /* by the loop, and by the descriptor */
    struct queues queues;
    struct pacer pacer;
    struct recovery recovery;
    struct sender sender;
    struct receiver receiver;
};

/* Release it after a failure too; that does not close the socket. */
int connection_init(struct connection *connection, int64_t reconnect_ms);
void connection_release(struct connection *connection);

/* Makes an absent connection a greeting one. A failure becomes its cause. */
int connection_dial(struct connection *connection, uint64_t answer_by);

/* Sends no more jobs, and ends the connection once all that is in flight is answered. */
void connection_drain(struct connection *connection, const struct fault *cause);

/* FAULT_DISCONNECTED, with the cause, once it is closed for good. */
int connection_check(const struct connection *connection, struct fault *fault);

/* Sends what it can, and works towards a connection if none is ready. */
void connection_send(struct connection *connection);

/* Reads once, then sends. True if there may be more to read already. */
bool connection_exchange(struct connection *connection);

struct interest connection_interest(const struct connection *connection);

#endif
