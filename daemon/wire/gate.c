#include "daemon/wire/gate.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/net/watched.h"
#include "daemon/wire/decode.h"
#include "daemon/wire/frames.h"
#include "daemon/wire/wire.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define MOST_PENDING 1024
#define HELLO_BYTES 4096
#define HELLO_MS 5000
#define DENIED_INPUT_BYTES (64 * KIB)
#define DENIED_MS 1000
#define QUIET_S 30
#define PROBE_EVERY_S 10
#define DEAD_MS 60000

struct pending_peer {
    struct gate *gate;
    TAILQ_ENTRY(pending_peer) link;
    struct peer peer;
    unsigned origin;
    int socket;
    struct watched watched;
    size_t received;
    char input[FRAME_PREFIX_BYTES + HELLO_BYTES];
};

static const struct settings *settings_of(const struct gate *gate)
{
    return gate->wire->service->settings;
}

/* Returns its socket. Its memory lasts until the end of the loop's turn. */
static int let_go(struct pending_peer *pending)
{
    struct gate *gate = pending->gate;
    TAILQ_REMOVE(&gate->pending, pending, link);
    gate->count--;
    gate->from_origin[pending->origin]--;
    watched_close(&pending->watched);
    return pending->socket;
}

static void drop(struct pending_peer *pending)
{
    explicit_bzero(pending->input, sizeof pending->input);
    close(let_go(pending));
}

/* `id` is NULL if the frame had none. Nothing that the peer sent is logged: it may be a token. */
static void deny(struct pending_peer *pending, const uint64_t *id, const char *cause)
{
    struct gate *gate = pending->gate;
    struct writer reply = { 0 };
    struct fault fault;
    log_unauthenticated(LOG_LEVEL_WARNING, "denied %s: %s", pending->peer.address, cause);
    gate->wire->service->tally.errors[FAULT_DENIED]++;
    fault_set(&fault, FAULT_DENIED, "%s", cause);
    writer_begin_frame(&reply, id);
    writer_error(&reply, &fault);
    if (writer_end_frame(&reply))
        send(pending->socket, reply.data, reply.size, MSG_NOSIGNAL);
    writer_release(&reply);
    lingering_add(&gate->denied, let_go(pending), DENIED_MS);
}

static void tune(int socket, const struct settings *settings)
{
    /* Probes stop while output waits, so the last bounds that too, but not below write_timeout. */
    const struct {
        int level, name, value;
    } options[] = {
        { IPPROTO_TCP, TCP_NODELAY, 1 },
        { SOL_SOCKET, SO_KEEPALIVE, 1 },
        { IPPROTO_TCP, TCP_KEEPIDLE, QUIET_S },
        { IPPROTO_TCP, TCP_KEEPINTVL, PROBE_EVERY_S },
        { IPPROTO_TCP, TCP_USER_TIMEOUT, (int)larger(DEAD_MS, settings->write_timeout_ms) },
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        setsockopt(socket, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

static const char no_hello[] = "the first frame must be a hello with a token";

static void judge(struct pending_peer *pending)
{
    struct gate *gate = pending->gate;
    struct frame frame;
    struct fault fault;
    struct decoded hello;
    if (frame_decode(pending->input + FRAME_PREFIX_BYTES, pending->received - FRAME_PREFIX_BYTES,
                     &gate->wire->zone, &frame, &fault)) {
        deny(pending, NULL, no_hello);
        return;
    }
    if (decode_request(&frame, &hello, &fault) || !hello.token.ptr) {
        deny(pending, frame.has_id ? &frame.id : NULL, no_hello);
        return;
    }
    const struct token *token = tokens_match(&gate->tokens, hello.token.ptr, hello.token.size);
    if (!token) {
        deny(pending, &frame.id, "the token is not one that the daemon accepts");
        return;
    }
    pending->peer.user_id = token->user_id;
    pending->peer.token_line = token->line;
    tune(pending->socket, settings_of(gate));
    struct connection *connection = wire_accept(gate->wire, let_go(pending), &pending->peer);
    if (connection && connection_takes_input(connection))
        frames_take(connection, &frame);
}

/* Takes no byte past the first frame, so that the connection finds the rest in the socket. */
static void read_hello(struct pending_peer *pending)
{
    for (;;) {
        size_t map_bytes = 0;
        struct fault fault;
        if (pending->received >= FRAME_PREFIX_BYTES &&
            (frame_map_length(pending->input, &map_bytes, &fault) || map_bytes > HELLO_BYTES)) {
            deny(pending, NULL, no_hello);
            return;
        }
        size_t due = FRAME_PREFIX_BYTES + map_bytes - pending->received;
        if (due == 0) {
            judge(pending);
            explicit_bzero(pending->input, sizeof pending->input);
            return;
        }
        ssize_t count = recv(pending->socket, pending->input + pending->received, due, 0);
        if (count <= 0) {
            /* Not logged, since health checks connect and leave. */
            if (count == 0 || (errno != EAGAIN && errno != EINTR))
                drop(pending);
            return;
        }
        pending->received += (size_t)count;
    }
}

static void on_input(uv_poll_t *poll, int status, int events)
{
    (void)events;
    if (status < 0)
        drop(poll->data);
    else
        read_hello(poll->data);
}

/* It is not told `denied`, which would make a client that is only slow give up. */
static void dismiss(struct pending_peer *pending, const char *cause)
{
    read_hello(pending);
    if (uv_is_closing((uv_handle_t *)&pending->watched.poll))
        return;
    log_unauthenticated(pending->received ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "dropped %s: %s",
                        pending->peer.address, cause);
    drop(pending);
}

static void on_deadline(uv_timer_t *deadline)
{
    dismiss(deadline->data, "its hello did not come in time");
}

/* The oldest from the most crowded address goes, so that a flood pushes out only itself. */
static void make_room(struct gate *gate)
{
    struct pending_peer *chosen = TAILQ_FIRST(&gate->pending);
    for (struct pending_peer *other = chosen; other; other = TAILQ_NEXT(other, link))
        if (gate->from_origin[other->origin] > gate->from_origin[chosen->origin])
            chosen = other;
    if (chosen)
        dismiss(chosen, "too many peers wait to be accepted");
}

static unsigned origin_of(const char *host)
{
    unsigned hash = 0;
    for (; *host; host++)
        hash = (hash * 31 + (unsigned char)*host) % GATE_ORIGINS;
    return hash;
}

static void on_peer(void *context, int socket)
{
    struct gate *gate = context;
    if (gate->count == gate->capacity)
        make_room(gate);
    struct pending_peer *pending = calloc(1, sizeof *pending);
    if (!pending || !watched_open(&pending->watched, gate->wire->loop, socket, pending)) {
        log_limited(LOG_LEVEL_WARNING, "out of memory for a new connection");
        free(pending);
        close(socket);
        return;
    }
    struct endpoint from = listener_peer_endpoint(socket);
    snprintf(pending->peer.address, sizeof pending->peer.address, "%.*s", PEER_ADDRESS_BYTES - 1,
             *from.host ? endpoint_format(&from).text : "a lost peer");
    pending->gate = gate;
    pending->socket = socket;
    pending->origin = origin_of(from.host);
    TAILQ_INSERT_TAIL(&gate->pending, pending, link);
    gate->count++;
    gate->from_origin[pending->origin]++;
    uv_poll_start(&pending->watched.poll, UV_READABLE, on_input);
    uv_timer_start(&pending->watched.timer, on_deadline,
                   smaller(HELLO_MS, settings_of(gate)->read_timeout_ms), 0);
}

/* Pending peers, and as many again that were denied, leave most descriptors to the clients. */
static unsigned pending_capacity(void)
{
    struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)smaller(MOST_PENDING, 1 + limit.rlim_cur / 8);
}

int gate_open(struct gate *gate, struct fault *fault)
{
    if (!*settings_of(gate)->tcp.host)
        return 0;
    TAILQ_INIT(&gate->pending);
    gate->capacity = pending_capacity();
    lingering_init(&gate->denied, gate->wire->loop, gate->capacity, DENIED_INPUT_BYTES);
    lingering_init(&gate->wire->leaving, gate->wire->loop, 2 * gate->capacity, UINT64_MAX);
    if (listener_open_tcp(&gate->listener, &settings_of(gate)->tcp, fault))
        return fault_set(fault, fault->code, "tcp: %s", fault->message);
    struct endpoint bound = listener_endpoint(&gate->listener);
    log_line(LOG_LEVEL_INFO, "listening on tcp://%s", endpoint_format(&bound).text);
    return 0;
}

int gate_start(struct gate *gate, struct fault *fault)
{
    struct listener *listener = &gate->listener;
    return listener->is_open ? listener_start(listener, gate->wire->loop, on_peer, gate, fault) : 0;
}

void gate_replace_tokens(struct gate *gate, struct tokens *tokens)
{
    static const struct fault revoked = { FAULT_DENIED, "the token was revoked" };
    tokens_release(&gate->tokens);
    gate->tokens = *tokens;
    *tokens = (struct tokens){ 0 };
    for (struct connection *connection = TAILQ_FIRST(&gate->wire->connections); connection;
         connection = TAILQ_NEXT(connection, link)) {
        struct peer *peer = &connection->session.peer;
        if (!peer_is_remote(peer))
            continue;
        const struct token *token = tokens_find_user(&gate->tokens, peer->user_id);
        if (token)
            peer->token_line = token->line;
        else
            connection_refuse(connection, &revoked);
    }
}

void gate_close(struct gate *gate)
{
    listener_close(&gate->listener);
    while (!TAILQ_EMPTY(&gate->pending))
        drop(TAILQ_FIRST(&gate->pending));
    lingering_close_all(&gate->denied);
}
