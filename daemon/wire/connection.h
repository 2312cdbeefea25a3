/* The transport of msgpack frames over sockets: its state, and the calls that mark what is to
 * happen to a connection. Only wire_settle_all() writes, closes and frees one, so no caller finds
 * it gone.
 */
#ifndef DAEMON_WIRE_CONNECTION_H
#define DAEMON_WIRE_CONNECTION_H

#include "daemon/base/running_clock.h"
#include "daemon/base/wakeup.h"
#include "daemon/net/copiers.h"
#include "daemon/net/linger.h"
#include "daemon/net/watched.h"
#include "daemon/session/session.h"
#include "daemon/wire/inbox.h"
#include "daemon/wire/outbox.h"
#include "daemon/wire/rings.h"

TAILQ_HEAD(connection_list, connection);

/* What all connections share. */
struct wire {
    /* Set by the owner. */
    struct service *service;
    uv_loop_t *loop;
    struct running_clock *clock;
    struct wakeup *wakeup;
    gid_t admin_group;

    struct connection_list connections, unsettled, awake_rings, leased_rings;
    struct lingering leaving; /* TCP sockets whose last replies are on their way */
    struct copiers copiers;

    /* For the connection that is being read. */
    msgpack_zone zone;
    char scratch[INBOX_SCRATCH_BYTES];
};

struct connection {
    struct session session;
    struct wire *wire;
    TAILQ_ENTRY(connection) link, unsettled_link;

    int socket, events;
    struct watched watched;
    uint64_t read_at, written_at; /* the last progress, on the running clock */
    struct inbox inbox;
    struct outbox outbox;
    struct ring_end ring;
    struct id_table refused; /* ids that were answered while frames of theirs are still to come */
    uint64_t refused_count;

    bool is_unsettled, is_blocked;
    bool is_broken; /* its session is ending, and not even its outbox is sent */
};

struct connection *connection_of(struct session *session);

/* Asks for the connection to be settled before the loop next waits. */
void connection_touch(struct connection *connection);

bool connection_takes_input(const struct connection *connection);

/* The threads for its large copies, or NULL. The Unix socket has shared buffers instead. */
struct copiers *connection_copiers(const struct connection *connection);

/* Ends it after an error frame with no id. */
void connection_refuse(struct connection *connection, const struct fault *fault);

/* Ends it without a word. `cause`, unless NULL, is logged. */
void connection_drop(struct connection *connection, const char *cause);

#endif
