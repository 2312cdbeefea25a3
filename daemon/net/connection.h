/* One client. Calls only mark what is to happen to it: it is written to, closed and freed in
 * connection_settle_all(), so no caller can find it gone. */
#ifndef DAEMON_NET_CONNECTION_H
#define DAEMON_NET_CONNECTION_H

#include "daemon/net/credit.h"
#include "daemon/net/inbox.h"
#include "daemon/net/outbox.h"
#include "daemon/net/peer.h"
#include "daemon/net/watched.h"
#include "daemon/ops/task.h"

struct connection {
    struct server *server;
    TAILQ_ENTRY(connection) link, unsettled_link;
    uint64_t number; /* names it in the status */
    struct peer peer;
    struct account *account;

    int socket, events;
    struct watched watched;
    uint64_t read_at, written_at; /* the last progress, on the watchdog's clock */
    struct credit credit;
    struct inbox inbox;
    struct outbox outbox;

    struct tasks tasks;
    struct id_table handles, inodes;
    uint64_t jobs_done;

    bool is_unsettled, is_blocked;
    bool is_ending; /* it takes no requests and gives no replies, and closes when its tasks end */
    bool is_deaf;   /* nor is its outbox sent */
};

/* Takes over an accepted socket. NULL when out of memory. */
struct connection *connection_open(struct server *server, int socket, const struct peer *peer);

/* Takes the name that the client gives itself. */
void connection_set_name(struct connection *connection, const char *name, size_t length);

/* Asks for the connection to be settled before the loop next waits. */
void connection_touch(struct connection *connection);
void connection_settle_all(struct server *server);

bool connection_takes_input(const struct connection *connection);

/* Ends it after an error frame with no id. */
void connection_refuse(struct connection *connection, const struct fault *fault);

/* Ends it without a word. `cause`, unless NULL, is logged. */
void connection_drop(struct connection *connection, const char *cause);

#endif
