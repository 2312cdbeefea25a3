#include "daemon/wire/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/group.h"

/* The kernel knows the groups that the peer had when it connected, so no name service is asked. */
static bool is_member(int socket, gid_t group)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.gid == group)
        return true;
    size = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;
    gid_t *groups = malloc(size);
    bool is_found = false;
    if (groups && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof *groups; i++)
            is_found |= groups[i] == group;
    free(groups);
    return is_found;
}

static bool is_administrator(const struct connection *connection)
{
    gid_t group = connection->wire->admin_group;
    if (peer_is_remote(&connection->session.peer))
        return false;
    return connection->session.peer.user_id == 0 || connection->session.peer.user_id == geteuid() ||
           (group != GROUP_NONE && is_member(connection->socket, group));
}

static bool is_busier(const struct connection *one, const struct connection *other)
{
    const uint64_t *ones = one->session.account->holdings.used,
                   *others = other->session.account->holdings.used;
    if (ones[RESOURCE_JOBS] != others[RESOURCE_JOBS])
        return ones[RESOURCE_JOBS] > others[RESOURCE_JOBS];
    if (ones[RESOURCE_PINNED_BYTES] != others[RESOURCE_PINNED_BYTES])
        return ones[RESOURCE_PINNED_BYTES] > others[RESOURCE_PINNED_BYTES];
    return one->session.jobs_done > other->session.jobs_done;
}

static void consider(struct roster *roster, const struct connection *client)
{
    if (roster->count == ROSTER_CAPACITY) {
        roster->omitted++;
        if (!is_busier(client, roster->clients[ROSTER_CAPACITY - 1]))
            return;
        roster->count--;
    }
    unsigned place = roster->count++;
    for (; place > 0 && is_busier(client, roster->clients[place - 1]); place--)
        roster->clients[place] = roster->clients[place - 1];
    roster->clients[place] = client;
}

void roster_gather(struct roster *roster, const struct connection *asker)
{
    *roster = (struct roster){ .has_all_users = is_administrator(asker) };
    for (const struct connection *client = TAILQ_FIRST(&asker->wire->connections); client;
         client = TAILQ_NEXT(client, link))
        if (client->session.account &&
            (roster->has_all_users || client->session.peer.user_id == asker->session.peer.user_id))
            consider(roster, client);
}
