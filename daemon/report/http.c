#include "daemon/report/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/base/log.h"
#include "protocol/common/sizes.h"

#define MOST_EXCHANGES 64
/* For a request's head, and that of its response. */
#define EXCHANGE_BYTES (32 * KIB)

struct exchange {
    TAILQ_ENTRY(exchange) link;
    int socket;
    bool is_listed;
};

struct body {
    char *text;
    size_t bytes;
};

/* A stream from open_memstream() drops what it has no memory for, and reports no error. */
static ssize_t add_to_body(void *context, const char *text, size_t length)
{
    struct body *body = context;
    char *grown = realloc(body->text, body->bytes + length);
    if (!grown)
        return 0;
    memcpy(grown + body->bytes, text, length);
    body->text = grown;
    body->bytes += length;
    return (ssize_t)length;
}

/* The page, or with none the refusal in `*status`. NULL when out of memory. */
static struct MHD_Response *make_response(const struct http *http, const struct http_page *page,
                                          unsigned *status)
{
    struct body body = { 0 };
    FILE *stream = fopencookie(&body, "w", (cookie_io_functions_t){ .write = add_to_body });
    if (!stream)
        return NULL;
    if (page)
        *status = page->write(http->context, stream);
    else
        fprintf(stream, "%s\n", MHD_get_reason_phrase_for(*status));
    bool failed = ferror(stream);
    failed |= fclose(stream) != 0;
    struct MHD_Response *response =
        failed ? NULL
               : MHD_create_response_from_buffer(body.bytes, body.text, MHD_RESPMEM_MUST_COPY);
    free(body.text);
    return response;
}

static enum MHD_Result respond(const struct http *http, struct MHD_Connection *connection,
                               const struct http_page *page, unsigned status)
{
    struct MHD_Response *response = make_response(http, page, &status);
    bool is_queued = response &&
                     MHD_add_response_header(response, "Content-Type",
                                             page ? page->content_type : "text/plain") &&
                     MHD_add_response_header(response, "Allow", "GET, HEAD") &&
                     MHD_add_response_header(response, "Cache-Control", "no-store") &&
                     MHD_add_response_header(response, "Connection", "close") &&
                     MHD_queue_response(connection, status, response);
    if (response)
        MHD_destroy_response(response);
    if (!is_queued)
        log_limited(LOG_LEVEL_WARNING, "out of memory for an HTTP response");
    return is_queued ? MHD_YES : MHD_NO;
}

/* Called for the head, for each piece of any body, and at the end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_bytes, void **has_begun)
{
    (void)version, (void)piece;
    const struct http *http = context;
    /* Closing with unread input could destroy the response. */
    if (!*has_begun || *piece_bytes) {
        *has_begun = connection;
        *piece_bytes = 0;
        return MHD_YES;
    }
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return respond(http, connection, NULL, MHD_HTTP_METHOD_NOT_ALLOWED);
    const struct http_page *page = http->pages;
    while (page->path && strcmp(path, page->path) != 0)
        page++;
    return respond(http, connection, page->path ? page : NULL, MHD_HTTP_NOT_FOUND);
}

static void unlist(struct http *http, struct exchange *exchange)
{
    if (exchange->is_listed) {
        TAILQ_REMOVE(&http->exchanges, exchange, link);
        http->exchange_count--;
    }
    exchange->is_listed = false;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http *http = context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (*own)
            unlist(http, *own);
        free(*own);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct exchange *exchange = *own = malloc(sizeof *exchange);
    if (!exchange) {
        log_limited(LOG_LEVEL_WARNING, "out of memory for an HTTP connection");
        shutdown(socket, SHUT_RDWR);
        return;
    }
    *exchange = (struct exchange){ .socket = socket, .is_listed = true };
    TAILQ_INSERT_TAIL(&http->exchanges, exchange, link);
    http->exchange_count++;
}

static void on_timeout(uv_timer_t *timer);

static void run(struct http *http)
{
    MHD_UNSIGNED_LONG_LONG ms;
    MHD_run(http->server);
    if (MHD_get_timeout(http->server, &ms))
        uv_timer_start(&http->timeout, on_timeout, larger(ms, 1), 0);
    else
        uv_timer_stop(&http->timeout);
}

static void on_timeout(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(poll->data);
}

static void on_client(void *context, int socket)
{
    struct http *http = context;
    const struct sockaddr_in unknown = { .sin_family = AF_INET };
    /* The oldest makes way, so that idle connections cannot keep a probe out. */
    if (http->exchange_count == MOST_EXCHANGES) {
        shutdown(TAILQ_FIRST(&http->exchanges)->socket, SHUT_RDWR);
        unlist(http, TAILQ_FIRST(&http->exchanges));
    }
    if (!MHD_add_connection(http->server, socket, (const struct sockaddr *)&unknown,
                            sizeof unknown))
        log_limited(LOG_LEVEL_WARNING, "out of memory for an HTTP connection");
    run(http);
}

static int start_server(struct http *http, uv_loop_t *loop, struct fault *fault)
{
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, EXCHANGE_BYTES, NULL },
        { MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)divide_up(http->timeout_ms, 1000), NULL },
        { MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http },
        { MHD_OPTION_END, 0, NULL },
    };
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, http,
                         MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server)
        return fault_set(fault, FAULT_FAILED, "libmicrohttpd cannot start: %m");
    int events = MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int error = uv_poll_init(loop, &http->events, events);
    if (error) {
        MHD_stop_daemon(server);
        return fault_set(fault, FAULT_FAILED, "cannot watch the connections: %s",
                         uv_strerror(error));
    }
    http->server = server;
    uv_timer_init(loop, &http->timeout);
    http->events.data = http->timeout.data = http;
    uv_poll_start(&http->events, UV_READABLE, on_events);
    return 0;
}

int http_open(struct http *http, uv_loop_t *loop, const struct endpoint *endpoint,
              struct fault *fault)
{
    TAILQ_INIT(&http->exchanges);
    if (listener_open_tcp(&http->listener, endpoint, fault) || start_server(http, loop, fault))
        return fault->code;
    return listener_start(&http->listener, loop, on_client, http, fault);
}

void http_close(struct http *http)
{
    listener_close(&http->listener);
    if (!http->server)
        return;
    uv_close((uv_handle_t *)&http->events, NULL);
    uv_close((uv_handle_t *)&http->timeout, NULL);
    MHD_stop_daemon(http->server);
    http->server = NULL;
}
