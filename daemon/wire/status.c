#include "daemon/wire/status.h"

#include <unistd.h>

#include "daemon/wire/reply.h"
#include "daemon/wire/roster.h"
#include "protocol/common/clock.h"

/* What a status takes of a turn: this much, and one more for so many connections that it ranks. */
#define STATUS_CREDIT 64
#define CONNECTIONS_PER_CREDIT 16

static struct writer *begin_with_identity(struct connection *connection, uint64_t id)
{
    struct writer *writer = reply_begin(connection, id);
    writer_text(writer, "version", FFTD_VERSION);
    writer_text(writer, "backend", engine_stats(connection->wire->service->engine).backend);
    return writer;
}

void status_answer_hello(struct connection *connection, const struct decoded *hello)
{
    const struct ledger *ledger = &connection->wire->service->ledger;
    if (hello->name.size > 0)
        session_set_name(&connection->session, hello->name.ptr, hello->name.size);
    struct writer *writer = begin_with_identity(connection, hello->request.id);
    writer_u64(writer, "protocol", PROTOCOL_VERSION);
    writer_begin_array(writer, "features");
    if (!peer_is_remote(&connection->session.peer)) {
        writer_text(writer, NULL, "buffers");
        writer_text(writer, NULL, "ring");
        writer_text(writer, NULL, "wrap");
    }
    writer_text(writer, NULL, "duplex");
    writer_text(writer, NULL, "arrays");
    writer_text(writer, NULL, "streams");
    writer_text(writer, NULL, "device_arrays");
    writer_end(writer);
    writer_begin_map(writer, "limits");
    writer_u64(writer, "jobs", ledger_user_limit(ledger, RESOURCE_JOBS));
    writer_u64(writer, "inline_bytes", ledger_user_limit(ledger, RESOURCE_INLINE_BYTES));
    writer_end(writer);
    reply_end(connection);
}

static void add_resources(struct writer *writer, const char *key, const uint64_t *amounts)
{
    writer_begin_map(writer, key);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        writer_u64(writer, resource_names[resource], amounts[resource]);
    writer_end(writer);
}

static void add_rate(struct writer *writer, const char *key, uint64_t bytes, uint64_t ns)
{
    writer_double(writer, key, ns ? (double)bytes * (double)NS_PER_S / (double)ns : 0);
}

static void add_latency(struct writer *writer, struct latency *latency)
{
    struct latency_summary recent = latency_recent(latency, clock_ns());
    writer_begin_map(writer, "latency");
    writer_u64(writer, "jobs", recent.count);
    writer_u64(writer, "p50_ns", recent.p50_ns);
    writer_u64(writer, "p90_ns", recent.p90_ns);
    writer_u64(writer, "p99_ns", recent.p99_ns);
    writer_u64(writer, "max_ns", recent.max_ns);
    writer_end(writer);
}

static void add_device(struct writer *writer, const struct worker_stats *worker, uint64_t queued,
                       struct latency *latency)
{
    writer_begin_map(writer, NULL);
    writer_u64(writer, "index", worker->device_index);
    writer_text(writer, "name", worker->name);
    if (*worker->bus_id) {
        writer_text(writer, "bus_id", worker->bus_id);
        writer_text(writer, "uuid", worker->uuid);
    }
    writer_begin_map(writer, "memory");
    writer_u64(writer, "total", worker->memory.total);
    writer_u64(writer, "budget", worker->memory.budget);
    writer_u64(writer, "used", worker->memory.used);
    writer_u64(writer, "allocations", worker->memory.allocations);
    writer_end(writer);
    writer_begin_map(writer, "plan_cache");
    writer_u64(writer, "count", worker->plans.count);
    writer_u64(writer, "kept", worker->plans.kept);
    writer_u64(writer, "bytes", worker->plans.bytes);
    writer_u64(writer, "hits", worker->plans.hits);
    writer_u64(writer, "misses", worker->plans.misses);
    writer_u64(writer, "evictions", worker->plans.evictions);
    writer_end(writer);
    writer_begin_map(writer, "queue");
    writer_u64(writer, "jobs", queued);
    writer_u64(writer, "wait_ns", worker->waited_ns);
    writer_end(writer);
    writer_u64(writer, "completed", latency->all.count);
    writer_begin_map(writer, "arrays");
    writer_u64(writer, "count", worker->residents.count);
    writer_u64(writer, "bytes", worker->residents.bytes);
    writer_u64(writer, "uploads", worker->residents.uploads);
    writer_end(writer);
    writer_u64(writer, "chunks", worker->chunks);
    writer_u64(writer, "merged_jobs", worker->merged_jobs);
    writer_u64(writer, "fused_jobs", worker->fused_jobs);
    writer_u64(writer, "uploaded_bytes", worker->uploaded_bytes);
    writer_u64(writer, "downloaded_bytes", worker->downloaded_bytes);
    add_rate(writer, "upload_bytes_per_s", worker->uploaded_bytes, worker->upload_ns);
    add_rate(writer, "download_bytes_per_s", worker->downloaded_bytes, worker->download_ns);
    add_latency(writer, latency);
    writer_end(writer);
}

static void add_user_key(struct writer *writer, const struct peer *peer)
{
    if (peer_is_remote(peer))
        writer_u64(writer, "token_line", peer->token_line);
    else
        writer_u64(writer, "uid", peer->user_id);
}

static void add_client(struct writer *writer, const struct connection *client)
{
    writer_begin_map(writer, NULL);
    writer_u64(writer, "number", client->session.number);
    writer_text(writer, "name", client->session.peer.name);
    if (peer_is_remote(&client->session.peer))
        writer_text(writer, "address", client->session.peer.address);
    else
        writer_i64(writer, "pid", client->session.peer.pid);
    add_user_key(writer, &client->session.peer);
    writer_u64(writer, "completed", client->session.jobs_done);
    add_resources(writer, "usage", client->session.account->holdings.used);
    writer_end(writer);
}

/* Each user of a listed client, once. */
static void add_users(struct writer *writer, const struct roster *roster)
{
    writer_begin_array(writer, "users");
    for (unsigned i = 0; i < roster->count; i++) {
        const struct account *user = roster->clients[i]->session.account->user;
        unsigned first = 0;
        while (roster->clients[first]->session.account->user != user)
            first++;
        if (first < i)
            continue;
        writer_begin_map(writer, NULL);
        add_user_key(writer, &roster->clients[i]->session.peer);
        add_resources(writer, "usage", user->holdings.used);
        writer_end(writer);
    }
    writer_end(writer);
}

static void add_clients(struct writer *writer, const struct connection *asker)
{
    struct roster roster;
    roster_gather(&roster, asker);
    writer_bool(writer, "all_users", roster.has_all_users);
    add_users(writer, &roster);
    writer_begin_array(writer, "clients");
    for (unsigned i = 0; i < roster.count; i++)
        add_client(writer, roster.clients[i]);
    writer_end(writer);
    writer_u64(writer, "clients_omitted", roster.omitted);
}

static void add_limits(struct writer *writer, const struct service *service)
{
    uint64_t limits[RESOURCE_COUNT], user_limits[RESOURCE_COUNT];
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        limits[resource] = ledger_limit(&service->ledger, resource, SCOPE_ALL);
        user_limits[resource] = ledger_user_limit(&service->ledger, resource);
    }
    add_resources(writer, "limits", limits);
    add_resources(writer, "user_limits", user_limits);
}

static void add_errors(struct writer *writer, const struct tally *tally)
{
    writer_begin_map(writer, "errors");
    for (int code = FAULT_INVALID; code < FAULT_CODE_COUNT; code++)
        if (fault_is_on_wire(code))
            writer_u64(writer, fault_name(code), tally->errors[code]);
    writer_end(writer);
}

void status_answer(struct connection *connection, uint64_t id)
{
    struct service *service = connection->wire->service;
    struct engine_stats engine = engine_stats(service->engine);
    leases_tally(service);
    credit_spend(&connection->session,
                 STATUS_CREDIT +
                     service->ledger.all.used[RESOURCE_CONNECTIONS] / CONNECTIONS_PER_CREDIT);
    struct writer *writer = begin_with_identity(connection, id);
    writer_u64(writer, "pid", (uint64_t)getpid());
    writer_text(writer, "state", service_state(service));
    writer_u64(writer, "uptime_s", (clock_ns() - service->started_at) / NS_PER_S);
    add_resources(writer, "usage", service->ledger.all.used);
    writer_u64(writer, "staging_bytes", service->staging.bytes);
    add_limits(writer, service);
    add_errors(writer, &service->tally);
    writer_begin_map(writer, "jobs");
    writer_u64(writer, "completed", service->tally.completed);
    writer_u64(writer, "failed", service->tally.failed);
    writer_u64(writer, "ring", service->tally.ring_jobs);
    writer_u64(writer, "leased", service->tally.leased_jobs);
    writer_u64(writer, "queued", engine.unfinished_jobs);
    writer_end(writer);
    writer_begin_map(writer, "compiler");
    writer_u64(writer, "starts", engine.helper_starts);
    writer_u64(writer, "plans", engine.helper_plans);
    writer_end(writer);
    writer_begin_array(writer, "devices");
    for (unsigned i = 0; i < engine.worker_count; i++) {
        struct worker_stats worker = engine_worker_stats(service->engine, i);
        add_device(writer, &worker, engine.unfinished_jobs, &service->latencies[i]);
    }
    writer_end(writer);
    add_clients(writer, connection);
    reply_end(connection);
}
