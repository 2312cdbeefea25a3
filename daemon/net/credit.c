#include "daemon/net/credit.h"

#include "daemon/server.h"
#include "protocol/common/sizes.h"

/* An idle handle runs in each turn, and keeps the loop from sleeping meanwhile. */
static void on_next_turn(uv_idle_t *idle)
{
    struct server *server = idle->data;
    uv_idle_stop(idle);
    for (struct connection *connection; (connection = TAILQ_FIRST(&server->out_of_credit));) {
        credit_release(connection);
        connection_touch(connection);
    }
}

static struct credit *credit_now(struct connection *connection)
{
    struct credit *credit = &connection->credit;
    if (credit->turn != connection->server->turn)
        credit->spent = 0;
    credit->turn = connection->server->turn;
    return credit;
}

uint64_t credit_left(struct connection *connection)
{
    struct credit *credit = credit_now(connection);
    struct server *server = connection->server;
    if (credit->spent >= CREDIT_PER_TURN && !credit->is_waiting) {
        credit->is_waiting = true;
        TAILQ_INSERT_TAIL(&server->out_of_credit, connection, credit.link);
        uv_idle_start(&server->next_turn, on_next_turn);
    }
    return excess(CREDIT_PER_TURN, credit->spent);
}

void credit_spend(struct connection *connection, uint64_t units)
{
    credit_now(connection)->spent += units;
}

bool credit_take(struct connection *connection)
{
    bool has_any = credit_left(connection) > 0;
    connection->credit.spent += has_any;
    return has_any;
}

void credit_defer(struct connection *connection, struct chore *chore)
{
    if (!chore->is_queued)
        TAILQ_INSERT_TAIL(&connection->credit.chores, chore, link);
    chore->is_queued = true;
    connection_touch(connection);
}

void credit_drop(struct connection *connection, struct chore *chore)
{
    if (chore->is_queued)
        TAILQ_REMOVE(&connection->credit.chores, chore, link);
    chore->is_queued = false;
}

void credit_resume_chores(struct connection *connection)
{
    for (struct chore *chore;
         (chore = TAILQ_FIRST(&connection->credit.chores)) && credit_take(connection);) {
        credit_drop(connection, chore);
        chore->resume(chore);
    }
}

void credit_release(struct connection *connection)
{
    if (connection->credit.is_waiting)
        TAILQ_REMOVE(&connection->server->out_of_credit, connection, credit.link);
    connection->credit.is_waiting = false;
}
