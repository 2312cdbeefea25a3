#include "daemon/status.h"

#include <unistd.h>

#include "daemon/reply.h"
#include "daemon/server.h"
#include "gpu/clock.h"
#include "protocol/text.h"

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
        text_copy_printable(connection->peer.name, sizeof connection->peer.name, request->name.ptr,
                            request->name.size);
    struct writer *writer = begin_with_identity(request);
    writer_u64(writer, "protocol", PROTOCOL_VERSION);
    writer_begin_array(writer, "features");
    writer_text(writer, NULL, "buffers");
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

static void add_device(struct writer *writer, const struct worker *worker)
{
    const struct plan_cache *plans = &worker->plans;
    writer_begin_map(writer, NULL);
    writer_u64(writer, "index", worker->device_index);
    writer_text(writer, "name", worker->target.info.name);
    writer_begin_map(writer, "memory");
    writer_u64(writer, "total", worker->target.info.memory_bytes);
    writer_u64(writer, "budget", worker->options.memory_budget);
    writer_u64(writer, "used", worker->bulk.capacity + worker->express.capacity + plans->bytes);
    writer_u64(writer, "allocations", worker->bulk.allocations + worker->express.allocations);
    writer_end(writer);
    writer_begin_map(writer, "plan_cache");
    writer_u64(writer, "count", plans->count);
    writer_u64(writer, "kept", plans->kept_count);
    writer_u64(writer, "bytes", plans->bytes);
    writer_u64(writer, "hits", plans->hits);
    writer_u64(writer, "misses", plans->misses);
    writer_u64(writer, "evictions", plans->evictions);
    writer_end(writer);
    writer_u64(writer, "chunks", worker->chunks);
    writer_u64(writer, "uploaded_bytes", worker->uploaded_bytes);
    writer_u64(writer, "downloaded_bytes", worker->downloaded_bytes);
    writer_end(writer);
}

int status_serve(struct request *request, struct fault *fault)
{
    (void)fault;
    const struct server *server = request->connection->server;
    struct writer *writer = begin_with_identity(request);
    writer_u64(writer, "pid", (uint64_t)getpid());
    writer_u64(writer, "uptime_s", (clock_ns() - server->started_at) / NS_PER_S);
    add_resources(writer, "usage", server->ledger.used);
    add_resources(writer, "limits", server->settings.limit);
    writer_begin_map(writer, "jobs");
    writer_u64(writer, "completed", server->tally.completed);
    writer_u64(writer, "failed", server->tally.failed);
    writer_u64(writer, "queued", server->engine.scheduler.unfinished);
    writer_end(writer);
    writer_begin_array(writer, "devices");
    for (unsigned i = 0; i < server->engine.worker_count; i++)
        add_device(writer, &server->engine.workers[i]);
    writer_end(writer);
    reply_end(request->connection);
    return 0;
}
