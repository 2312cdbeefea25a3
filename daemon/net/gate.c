#include "daemon/net/gate.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/net/watched.h"
#include "daemon/ops/request.h"
#include "daemon/server.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define MOST_STRANGERS 1024
#define HELLO_BYTES 4096
#define HELLO_MS 5000
#define DENIED_INPUT_BYTES (64 * KIB)
#define DENIED_MS 1000
#define QUIET_S 30
#define PROBE_EVERY_S 10
#define DEAD_MS 60000

struct stranger {
    struct server *server;
    TAILQ_ENTRY(stranger) link;
    struct peer peer;
    unsigned origin;
    int socket;
    struct watched watched;
    size_t received;
    char input[FRAME_PREFIX_BYTES + HELLO_BYTES];
};

/* Returns its socket. Its memory lasts until the end of the loop's turn. */
static int let_go(struct stranger *stranger)
{
    struct gate *gate = &stranger->server->gate;
    TAILQ_REMOVE(&gate->strangers, stranger, link);
    gate->count--;
    gate->from_origin[stranger->origin]--;
    watched_close(&stranger->watched);
    return stranger->socket;
}

static void drop(struct stranger *stranger)
{
    explicit_bzero(stranger->input, sizeof stranger->input);
    close(let_go(stranger));
}

/* `id` is NULL if the frame had none. Nothing that the peer sent is logged: it may be a token. */
static void deny(struct stranger *stranger, const uint64_t *id, const char *cause)
{
    struct server *server = stranger->server;
    struct writer reply = { 0 };
    struct fault fault;
    log_stranger(LOG_LEVEL_WARNING, "denied %s: %s", stranger->peer.address, cause);
    server->tally.errors[FAULT_DENIED]++;
    fault_set(&fault, FAULT_DENIED, "%s", cause);
    writer_begin_frame(&reply, id);
    writer_error(&reply, &fault);
    if (writer_end_frame(&reply))
        send(stranger->socket, reply.data, reply.size, MSG_NOSIGNAL);
    writer_release(&reply);
    lingering_add(&server->gate.denied, let_go(stranger), DENIED_MS);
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

static void judge(struct stranger *stranger)
{
    struct server *server = stranger->server;
    struct frame frame;
    struct fault fault;
    msgpack_object_str offered;
    if (frame_decode(stranger->input + FRAME_PREFIX_BYTES, stranger->received - FRAME_PREFIX_BYTES,
                     &server->zone, &frame, &fault)) {
        deny(stranger, NULL, no_hello);
        return;
    }
    if (!request_offers_token(&frame, &offered)) {
        deny(stranger, frame.has_id ? &frame.id : NULL, no_hello);
        return;
    }
    const struct token *token = tokens_match(&server->gate.tokens, offered.ptr, offered.size);
    if (!token) {
        deny(stranger, &frame.id, "the token is not one that the daemon accepts");
        return;
    }
    stranger->peer.user_id = token->user_id;
    stranger->peer.token_line = token->line;
    tune(stranger->socket, &server->settings);
    struct connection *connection = connection_open(server, let_go(stranger), &stranger->peer);
    if (connection && connection_takes_input(connection))
        request_take_frame(connection, &frame);
}

/* Takes no byte past the first frame, so that the connection finds the rest in the socket. */
static void read_hello(struct stranger *stranger)
{
    for (;;) {
        size_t map_bytes = 0;
        struct fault fault;
        if (stranger->received >= FRAME_PREFIX_BYTES &&
            (frame_map_length(stranger->input, &map_bytes, &fault) || map_bytes > HELLO_BYTES)) {
            deny(stranger, NULL, no_hello);
            return;
        }
        size_t due = FRAME_PREFIX_BYTES + map_bytes - stranger->received;
        if (due == 0) {
            judge(stranger);
            explicit_bzero(stranger->input, sizeof stranger->input);
            return;
        }
        ssize_t count = recv(stranger->socket, stranger->input + stranger->received, due, 0);
        if (count <= 0) {
            /* Not logged, since health checks connect and leave. */
            if (count == 0 || (errno != EAGAIN && errno != EINTR))
                drop(stranger);
            return;
        }
        stranger->received += (size_t)count;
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
static void dismiss(struct stranger *stranger, const char *cause)
{
    read_hello(stranger);
    if (uv_is_closing((uv_handle_t *)&stranger->watched.poll))
        return;
    log_stranger(stranger->received ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "dropped %s: %s",
                 stranger->peer.address, cause);
    drop(stranger);
}

static void on_deadline(uv_timer_t *deadline)
{
    dismiss(deadline->data, "its hello did not come in time");
}

/* The oldest from the most crowded address goes, so that a flood pushes out only itself. */
static void make_room(struct gate *gate)
{
    struct stranger *chosen = TAILQ_FIRST(&gate->strangers);
    for (struct stranger *other = chosen; other; other = TAILQ_NEXT(other, link))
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
    struct server *server = context;
    struct gate *gate = &server->gate;
    if (gate->count == gate->capacity)
        make_room(gate);
    struct stranger *stranger = calloc(1, sizeof *stranger);
    if (!stranger || !watched_open(&stranger->watched, &server->loop, socket, stranger)) {
        log_limited(LOG_LEVEL_WARNING, "out of memory for a new connection");
        free(stranger);
        close(socket);
        return;
    }
    struct endpoint from = listener_peer_endpoint(socket);
    snprintf(stranger->peer.address, sizeof stranger->peer.address, "%.*s", PEER_ADDRESS_BYTES - 1,
             *from.host ? endpoint_format(&from).text : "a lost peer");
    stranger->server = server;
    stranger->socket = socket;
    stranger->origin = origin_of(from.host);
    TAILQ_INSERT_TAIL(&gate->strangers, stranger, link);
    gate->count++;
    gate->from_origin[stranger->origin]++;
    uv_poll_start(&stranger->watched.poll, UV_READABLE, on_input);
    uv_timer_start(&stranger->watched.timer, on_deadline,
                   smaller(HELLO_MS, server->settings.read_timeout_ms), 0);
}

/* Strangers, and as many again that were denied, leave most descriptors to the clients. */
static unsigned stranger_capacity(void)
{
    struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)smaller(MOST_STRANGERS, 1 + limit.rlim_cur / 8);
}

int gate_open(struct server *server, struct fault *fault)
{
    struct gate *gate = &server->gate;
    if (!*server->settings.tcp.host)
        return 0;
    TAILQ_INIT(&gate->strangers);
    gate->capacity = stranger_capacity();
    lingering_init(&gate->denied, &server->loop, gate->capacity, DENIED_INPUT_BYTES);
    lingering_init(&gate->leaving, &server->loop, 2 * gate->capacity, UINT64_MAX);
    if (listener_open_tcp(&gate->listener, &server->settings.tcp, fault))
        return fault_set(fault, fault->code, "tcp: %s", fault->message);
    struct endpoint bound = listener_endpoint(&gate->listener);
    log_line(LOG_LEVEL_INFO, "listening on tcp://%s", endpoint_format(&bound).text);
    return 0;
}

int gate_start(struct server *server, struct fault *fault)
{
    struct listener *listener = &server->gate.listener;
    return listener->is_open ? listener_start(listener, &server->loop, on_peer, server, fault) : 0;
}

void gate_replace_tokens(struct server *server, struct tokens *tokens)
{
    static const struct fault revoked = { FAULT_DENIED, "the token was revoked" };
    tokens_release(&server->gate.tokens);
    server->gate.tokens = *tokens;
    *tokens = (struct tokens){ 0 };
    for (struct connection *connection = TAILQ_FIRST(&server->connections); connection;
         connection = TAILQ_NEXT(connection, link)) {
        struct peer *peer = &connection->peer;
        if (!peer_is_remote(peer))
            continue;
        const struct token *token = tokens_find_user(&server->gate.tokens, peer->user_id);
        if (token)
            peer->token_line = token->line;
        else
            connection_refuse(connection, &revoked);
    }
}

void gate_close(struct gate *gate)
{
    listener_close(&gate->listener);
    while (!TAILQ_EMPTY(&gate->strangers))
        drop(TAILQ_FIRST(&gate->strangers));
    lingering_close_all(&gate->denied);
}
