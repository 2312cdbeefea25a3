#include "daemon/wire/connection.h"

#include "daemon/base/log.h"
#include "protocol/common/macros.h"

struct connection *connection_of(struct session *session)
{
    return CONTAINER_OF(session, struct connection, session);
}

void connection_touch(struct connection *connection)
{
    if (!connection->is_unsettled)
        TAILQ_INSERT_TAIL(&connection->wire->unsettled, connection, unsettled_link);
    connection->is_unsettled = true;
}

bool connection_takes_input(const struct connection *connection)
{
    return !connection->session.is_ending && !connection->inbox.has_ended &&
           !outbox_is_full(&connection->outbox) && !connection->ring.defers_input;
}

struct copiers *connection_copiers(const struct connection *connection)
{
    struct copiers *copiers = &connection->wire->copiers;
    return peer_is_remote(&connection->session.peer) && copiers->most ? copiers : NULL;
}

static void end(struct connection *connection, const char *cause)
{
    if (cause && !connection->session.is_ending)
        log_limited(LOG_LEVEL_WARNING, "closing the connection of %s: %s",
                    peer_describe(&connection->session.peer).text, cause);
    connection->session.is_ending = true;
    connection_touch(connection);
}

void connection_refuse(struct connection *connection, const struct fault *fault)
{
    session_refuse(&connection->session, NULL, fault);
    end(connection, fault->message);
}

void connection_drop(struct connection *connection, const char *cause)
{
    connection->is_broken = true;
    end(connection, cause);
}
