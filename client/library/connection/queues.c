#include "client/library/connection/queues.h"

#include "client/library/connection/connection.h"

void queues_init(struct queues *queues)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&queues->lanes[lane]);
    TAILQ_INIT(&queues->in_flight);
    TAILQ_INIT(&queues->long_polls);
    TAILQ_INIT(&queues->wrapped);
}

void queues_move(struct request *request, struct request_list *list)
{
    if (request->list)
        TAILQ_REMOVE(request->list, request, link);
    request->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, request, link);
}

void queues_move_all(struct request_list *from, struct request_list *to)
{
    while (!TAILQ_EMPTY(from))
        queues_move(TAILQ_FIRST(from), to);
}

static enum lane lane_of(const struct request *request)
{
    if (request->is_setup)
        return LANE_SETUP;
    if (request->losses >= LOSSES_TO_SUSPECT)
        return LANE_SUSPECTS;
    if (request->losses > 0 || request->was_busy)
        return LANE_RETRIED;
    if (request->is_urgent)
        return LANE_URGENT;
    return request->kind->is_job ? LANE_JOBS : LANE_UNPACED;
}

static void insert_by_id(struct request *request, struct request_list *list)
{
    queues_move(request, NULL);
    struct request *before = TAILQ_LAST(list, request_list);
    while (before && before->id > request->id)
        before = TAILQ_PREV(before, request_list, link);
    request->list = list;
    if (before)
        TAILQ_INSERT_AFTER(list, before, request, link);
    else
        TAILQ_INSERT_HEAD(list, request, link);
}

void queues_add(struct queues *queues, struct request *request)
{
    enum lane lane = lane_of(request);
    (lane == LANE_RETRIED ? insert_by_id : queues_move)(request, &queues->lanes[lane]);
}

static struct request *next_paced(const struct queues *queues)
{
    const struct request_list *lanes = queues->lanes;
    if (queues->suspects > 0)
        return TAILQ_EMPTY(&queues->in_flight) ? TAILQ_FIRST(&lanes[LANE_SUSPECTS]) : NULL;
    enum lane lane = LANE_RETRIED;
    while (lane < LANE_JOBS && TAILQ_EMPTY(&lanes[lane]))
        lane++;
    return TAILQ_FIRST(&lanes[lane]);
}

static struct request *first_begun(const struct request_list *list)
{
    struct request *request;
    TAILQ_FOREACH (request, list, link)
        if (request->state == REQUEST_SENDING)
            break;
    return request;
}

/* Until the connection is ready only its setup moves. While it lacks handles, requests that have
 * begun go on to their end, so that restoring can start with nothing in flight. */
struct request *queues_next(const struct connection *connection)
{
    const struct request_list *lanes = connection->queues.lanes;
    const struct pacer *pacer = &connection->pacer;
    if (connection->state < CONNECTION_READY)
        return pacer->resume_at ? NULL : TAILQ_FIRST(&lanes[LANE_SETUP]);
    if (connection->lacks_handles)
        return first_begun(&lanes[LANE_UNPACED]);
    struct request *next = TAILQ_FIRST(&lanes[LANE_UNPACED]);
    if (next || pacer->resume_at || connection->state != CONNECTION_READY)
        return next;
    next = next_paced(&connection->queues);
    if (next && next->kind->is_job && !pacer_has_room(pacer, request_inline_bytes(next)))
        return NULL;
    return next;
}

static bool writes_shared_memory(const struct request *request)
{
    return request->held[HELD_OUTPUT] && request->output_place.buffer;
}

bool queues_write_shared_memory(const struct queues *queues)
{
    const struct request *request;
    TAILQ_FOREACH (request, &queues->in_flight, link)
        if (writes_shared_memory(request))
            return true;
    /* A job stands here between two frames of its input. */
    TAILQ_FOREACH (request, &queues->lanes[LANE_UNPACED], link)
        if (writes_shared_memory(request))
            return true;
    return false;
}

bool queues_are_queued(const struct queues *queues)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (!TAILQ_EMPTY(&queues->lanes[lane]))
            return true;
    return false;
}

static bool has_unanswered(const struct request_list *list, bool ignores_sequenced)
{
    const struct request *request;
    TAILQ_FOREACH (request, list, link)
        if (!request->answered &&
            !(ignores_sequenced && request->is_sequenced && request->state == REQUEST_SENT))
            return true;
    return false;
}

bool queues_await_long_poll(const struct queues *queues)
{
    return has_unanswered(&queues->long_polls, false);
}

static bool await_answer(const struct queues *queues, bool ignores_sequenced)
{
    if (has_unanswered(&queues->in_flight, ignores_sequenced))
        return true;
    const struct request *request;
    TAILQ_FOREACH (request, &queues->lanes[LANE_UNPACED], link)
        if (request->state == REQUEST_SENDING && !request->answered)
            return true;
    request = TAILQ_FIRST(&queues->lanes[LANE_SETUP]);
    return request && !request->answered;
}

bool queues_await_answer(const struct queues *queues)
{
    return await_answer(queues, false);
}

bool queues_hold_up_restoring(const struct queues *queues)
{
    return await_answer(queues, true);
}
