#include "client/library/pool/member.h"

#include "client/library/pool/descriptor.h"

static void handle_event(struct member *member, enum connection_event event)
{
    if (event != CONNECTION_ENDED && event != CONNECTION_TIMED_OUT)
        return;
    descriptor_forget_socket(member);
    connection_hang_up(&member->connection);
    if (event == CONNECTION_ENDED)
        recovery_ended(member);
    else
        recovery_timed_out(member);
}

/* It repeats because no reply may be due that would bring a thread back here, as after a step of
 * the restoring that failed before it was sent. */
void member_send(struct member *member)
{
    struct connection *connection = &member->connection;
    do {
        if (connection->state != CONNECTION_READY || connection->lacks_handles) {
            handle_event(member, connection_end_if_drained(connection));
            recovery_advance(member);
            /* One whose hello could not be made must end before it sends anything else. */
            handle_event(member, connection_end_if_drained(connection));
        }
        handle_event(member, connection_write(connection));
    } while (connection_is_between_steps(connection));
}

bool member_exchange(struct member *member)
{
    enum connection_event event = connection_read(&member->connection);
    handle_event(member, event);
    member_send(member);
    return event == CONNECTION_HAS_MORE;
}
