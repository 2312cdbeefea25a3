#include "daemon/report/status.h"

#include <unistd.h>

#include "daemon/net/reply.h"
#include "daemon/report/roster.h"
#include "daemon/server.h"
#include "protocol/common/clock.h"

/* What a status takes of a turn: this much, and one more for so many connections that it ranks. */
#define STATUS_CREDIT 64
#define CONNECTIONS_PER_CREDIT 16

static struct writer *begin_with_identity(const struct request *request)
{
    struct writer *writer = reply_begin(request->connection, request->id);
    writer_text(writer, "version", FFTD_VERSION);
    writer_text(writer, "backend", request->connection->server->engine.backend->name);
    return writer;
}

int status_serve_hello(struct request *request, struct fault *fault)
{
    (void)fault;
    struct connection *connection = request->connection;
    const struct ledger *ledger = &connection->server->ledger;
    if (request->name.size > 0)
        connection_set_name(connection, request->name.ptr, request->name.size);
    struct writer *writer = begin_with_identity(request);
    writer_u64(writer, "protocol", PROTOCOL_VERSION);
    writer_begin_array(writer, "features");
    if (!peer_is_remote(&connection->peer))
        writer_text(writer, NULL, "buffers");
    writer_text(writer, NULL, "arrays");
    writer_text(writer, NULL, "streams");
    writer_end(writer);
    writer_begin_map(writer, "limits");
    writer_u64(writer, "jobs", ledger_user_limit(ledger, RESOURCE_JOBS));
    writer_u64(writer, "inline_bytes", ledger_user_limit(ledger, RESOURCE_INLINE_BYTES));
    writer_end(writer);
    reply_end(connection);
    return 0;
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

static void add_device(struct writer *writer, const struct worker *worker, struct latency *latency)
{
    const struct plan_cache *plans = &worker->plans;
    writer_begin_map(writer, NULL);
    writer_u64(writer, "index", worker->device_index);
    writer_text(writer, "name", worker->target.info.name);
    if (*worker->identity.bus_id) {
        writer_text(writer, "bus_id", worker->identity.bus_id);
        writer_text(writer, "uuid", worker->identity.uuid);
    }
    writer_begin_map(writer, "memory");
    writer_u64(writer, "total", worker->target.info.memory_bytes);
    writer_u64(writer, "budget", worker->options.memory_budget);
    writer_u64(writer, "used", monitor_memory_used(worker));
    writer_u64(writer, "allocations", worker->bulk.allocations + worker->express.allocations);
    writer_end(writer);
    writer_begin_map(writer, "plan_cache");
    writer_u64(writer, "count", plans->all.count);
    writer_u64(writer, "kept", plans->kept.count);
    writer_u64(writer, "bytes", plans->all.bytes);
    writer_u64(writer, "hits", plans->hits);
    writer_u64(writer, "misses", plans->misses);
    writer_u64(writer, "evictions", plans->evictions);
    writer_end(writer);
    writer_begin_map(writer, "queue");
    writer_u64(writer, "jobs", worker->scheduler->unfinished);
    writer_u64(writer, "wait_ns", monitor_waited_ns(worker));
    writer_end(writer);
    writer_u64(writer, "completed", latency->count);
    writer_begin_map(writer, "arrays");
    writer_u64(writer, "count", worker->tables.count);
    writer_u64(writer, "bytes", worker->tables.bytes);
    writer_u64(writer, "uploads", worker->tables.uploads);
    writer_end(writer);
    writer_u64(writer, "chunks", worker->chunks);
    writer_u64(writer, "merged_jobs", worker->merged_jobs);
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
    writer_u64(writer, "number", client->number);
    writer_text(writer, "name", client->peer.name);
    if (peer_is_remote(&client->peer))
        writer_text(writer, "address", client->peer.address);
    else
        writer_i64(writer, "pid", client->peer.pid);
    add_user_key(writer, &client->peer);
    writer_u64(writer, "completed", client->jobs_done);
    add_resources(writer, "usage", client->account->holdings.used);
    writer_end(writer);
}

/* Each user of a listed client, once. */
static void add_users(struct writer *writer, const struct roster *roster)
{
    writer_begin_array(writer, "users");
    for (unsigned i = 0; i < roster->count; i++) {
        const struct account *user = roster->clients[i]->account->user;
        unsigned first = 0;
        while (roster->clients[first]->account->user != user)
            first++;
        if (first < i)
            continue;
        writer_begin_map(writer, NULL);
        add_user_key(writer, &roster->clients[i]->peer);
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

static void add_limits(struct writer *writer, const struct server *server)
{
    uint64_t user_limits[RESOURCE_COUNT];
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        user_limits[resource] = ledger_user_limit(&server->ledger, resource);
    add_resources(writer, "limits", server->settings.limit);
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

int status_serve(struct request *request, struct fault *fault)
{
    (void)fault;
    const struct server *server = request->connection->server;
    credit_spend(request->connection,
                 STATUS_CREDIT +
                     server->ledger.all.used[RESOURCE_CONNECTIONS] / CONNECTIONS_PER_CREDIT);
    struct writer *writer = begin_with_identity(request);
    writer_u64(writer, "pid", (uint64_t)getpid());
    writer_text(writer, "state", monitor_state(server));
    writer_u64(writer, "uptime_s", (clock_ns() - server->started_at) / NS_PER_S);
    add_resources(writer, "usage", server->ledger.all.used);
    writer_u64(writer, "staging_bytes", server->staging.bytes);
    add_limits(writer, server);
    add_errors(writer, &server->tally);
    writer_begin_map(writer, "jobs");
    writer_u64(writer, "completed", server->tally.completed);
    writer_u64(writer, "failed", server->tally.failed);
    writer_u64(writer, "queued", server->engine.scheduler.unfinished);
    writer_end(writer);
    writer_begin_map(writer, "compiler");
    writer_u64(writer, "starts", server->engine.compiler.starts);
    writer_u64(writer, "plans", server->engine.compiler.requests);
    writer_end(writer);
    writer_begin_array(writer, "devices");
    for (unsigned i = 0; i < server->engine.worker_count; i++)
        add_device(writer, server->engine.workers[i], &server->monitor.latencies[i]);
    writer_end(writer);
    add_clients(writer, request->connection);
    reply_end(request->connection);
    return 0;
}
