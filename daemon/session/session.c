#include "daemon/session/session.h"

#include "daemon/base/log.h"
#include "protocol/common/sizes.h"
#include "protocol/common/text.h"

int session_open(struct session *session, struct service *service,
                 const struct transport *transport, const struct peer *peer, struct fault *fault)
{
    session->service = service;
    session->transport = transport;
    session->number = ++service->tally.sessions;
    session->peer = *peer;
    TAILQ_INIT(&session->tasks.open);
    session->tasks.by_id.keeps_slots = true;
    TAILQ_INIT(&session->credit.chores);
    if (account_open(&service->ledger, peer->user_id, &session->account, fault))
        return fault->code;
    session_set_name(session, "", 0);
    return 0;
}

void session_close(struct session *session)
{
    id_table_release(&session->tasks.by_id);
    sequence_destroy(session->ordering.sequence);
    if (session->account)
        account_close(session->account);
}

void session_set_name(struct session *session, const char *name, size_t length)
{
    struct peer *peer = &session->peer;
    text_copy_printable(peer->name, sizeof peer->name, name, length);
    share_set_client(session->service->engine, session->account->share, peer_describe(peer).text);
}

void session_reply(struct session *session, const struct reply *reply)
{
    if (!session->is_ending)
        session->transport->reply(session, reply);
}

void session_complete(struct session *session, uint64_t id)
{
    if (!session->is_ending)
        session->transport->complete(session, id);
}

void session_refuse(struct session *session, const uint64_t *id, const struct fault *fault)
{
    if (session->is_ending)
        return;
    bool is_own_trouble = fault->code == FAULT_FAILED || fault->code == FAULT_NO_MEMORY;
    log_limited(is_own_trouble ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "%s: %s: %s",
                peer_describe(&session->peer).text, fault_name(fault->code), fault->message);
    session->service->tally.errors[fault->code]++;
    session->transport->refuse(session, id, fault);
}

void session_count_job(struct session *session, const struct job_news *news)
{
    struct service *service = session->service;
    if (!news) {
        service->tally.failed++;
        return;
    }
    service->tally.completed++;
    session->jobs_done++;
    if (news->worker >= 0)
        latency_add(&service->latencies[news->worker], service->collected_at,
                    excess(service->collected_at, news->submitted_at));
}

void session_wake(struct session *session)
{
    session->transport->wake(session);
}
