#include "daemon/report/http.h"

#include <http_parser.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log.h"
#include "protocol/common/text.h"

#define MAX_EXCHANGES 64
#define MAX_REQUEST_BYTES 16384
#define MAX_URL_BYTES 1024
/* Closing with unread input could destroy the response, so some is read and dropped after it. */
#define MAX_READ_BYTES (1 << 20)

struct exchange {
    struct http *http;
    TAILQ_ENTRY(exchange) link;
    uv_tcp_t stream;
    uv_timer_t deadline;
    uv_write_t writing;
    uv_shutdown_t ending;
    unsigned open_handles;

    http_parser parser;
    char input[4096], url[MAX_URL_BYTES];
    size_t bytes_read, url_length;
    bool is_complete, is_answered, has_input_ended, has_output_ended;

    char head[256], *body;
    size_t body_bytes;
};

static void on_closed(uv_handle_t *handle)
{
    struct exchange *exchange = handle->data;
    if (--exchange->open_handles > 0)
        return;
    free(exchange->body);
    free(exchange);
}

static void end(struct exchange *exchange)
{
    if (uv_is_closing((uv_handle_t *)&exchange->stream))
        return;
    TAILQ_REMOVE(&exchange->http->exchanges, exchange, link);
    exchange->http->exchange_count--;
    uv_close((uv_handle_t *)&exchange->stream, on_closed);
    uv_close((uv_handle_t *)&exchange->deadline, on_closed);
}

static void on_deadline(uv_timer_t *timer)
{
    end(timer->data);
}

static void on_sent(uv_shutdown_t *ending, int error)
{
    struct exchange *exchange = ending->handle->data;
    exchange->has_output_ended = true;
    if (error || exchange->has_input_ended)
        end(exchange);
}

static bool send_response(struct exchange *exchange, int status, const char *content_type)
{
    int length = snprintf(exchange->head, sizeof exchange->head,
                          "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                          "Allow: GET, HEAD\r\nCache-Control: no-store\r\n"
                          "Connection: close\r\n\r\n",
                          status, http_status_str(status), content_type, exchange->body_bytes);
    uv_buf_t parts[] = { { exchange->head, (size_t)length },
                         { exchange->body, exchange->body_bytes } };
    uv_stream_t *stream = (uv_stream_t *)&exchange->stream;
    unsigned count = exchange->parser.method == HTTP_HEAD ? 1 : 2;
    return uv_write(&exchange->writing, stream, parts, count, NULL) == 0 &&
           uv_shutdown(&exchange->ending, stream, on_sent) == 0;
}

/* A stream from open_memstream() drops what it has no memory for, and reports no error. */
static ssize_t add_to_body(void *context, const char *text, size_t length)
{
    struct exchange *exchange = context;
    char *body = realloc(exchange->body, exchange->body_bytes + length);
    if (!body)
        return 0;
    memcpy(body + exchange->body_bytes, text, length);
    exchange->body = body;
    exchange->body_bytes += length;
    return (ssize_t)length;
}

/* Sends the page, or with none the refusal in `status`. */
static void respond(struct exchange *exchange, const struct http_page *page, int status)
{
    exchange->is_answered = true;
    FILE *body = fopencookie(exchange, "w", (cookie_io_functions_t){ .write = add_to_body });
    bool failed = !body;
    if (body) {
        if (page)
            status = page->write(exchange->http->context, body);
        else
            fprintf(body, "%s\n", http_status_str(status));
        failed = ferror(body);
        failed |= fclose(body) != 0;
    }
    if (failed)
        log_limited(LOG_LEVEL_WARNING, "out of memory for an HTTP response");
    if (failed || !send_response(exchange, status, page ? page->content_type : "text/plain"))
        end(exchange);
}

static const struct http_page *find_page(const struct exchange *exchange)
{
    struct http_parser_url url = { 0 };
    if (http_parser_parse_url(exchange->url, exchange->url_length, false, &url) != 0)
        return NULL;
    const char *path = exchange->url + url.field_data[UF_PATH].off;
    for (const struct http_page *page = exchange->http->pages; page->path; page++)
        if (text_equals(path, url.field_data[UF_PATH].len, page->path))
            return page;
    return NULL;
}

static int on_url(http_parser *parser, const char *text, size_t length)
{
    struct exchange *exchange = parser->data;
    if (length > sizeof exchange->url - exchange->url_length)
        return -1;
    memcpy(exchange->url + exchange->url_length, text, length);
    exchange->url_length += length;
    return 0;
}

static int on_headers_complete(http_parser *parser)
{
    struct exchange *exchange = parser->data;
    exchange->is_complete = true;
    http_parser_pause(parser, 1); /* no page takes a body */
    return 0;
}

static void parse(struct exchange *exchange, size_t length)
{
    static const http_parser_settings callbacks = { .on_url = on_url,
                                                    .on_headers_complete = on_headers_complete };
    http_parser *parser = &exchange->parser;
    size_t unparsed = length - http_parser_execute(parser, &callbacks, exchange->input, length);
    if (exchange->bytes_read - unparsed > MAX_REQUEST_BYTES)
        respond(exchange, NULL, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE);
    else if (exchange->is_complete && parser->method != HTTP_GET && parser->method != HTTP_HEAD)
        respond(exchange, NULL, HTTP_STATUS_METHOD_NOT_ALLOWED);
    else if (exchange->is_complete)
        respond(exchange, find_page(exchange), HTTP_STATUS_NOT_FOUND);
    else if (HTTP_PARSER_ERRNO(parser) == HPE_CB_url)
        respond(exchange, NULL, HTTP_STATUS_URI_TOO_LONG);
    else if (HTTP_PARSER_ERRNO(parser) != HPE_OK)
        respond(exchange, NULL, HTTP_STATUS_BAD_REQUEST);
}

static void lend_input(uv_handle_t *stream, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct exchange *exchange = stream->data;
    *buffer = uv_buf_init(exchange->input, sizeof exchange->input);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    (void)buffer;
    struct exchange *exchange = stream->data;
    exchange->bytes_read += length > 0 ? (size_t)length : 0;
    if (length == UV_EOF && exchange->is_answered && !exchange->has_output_ended)
        exchange->has_input_ended = true;
    else if (length < 0 || exchange->bytes_read > MAX_READ_BYTES)
        end(exchange);
    else if (length > 0 && !exchange->is_answered)
        parse(exchange, (size_t)length);
}

static void on_client(void *context, int socket)
{
    struct http *http = context;
    /* The oldest makes way, so that idle connections cannot keep a probe out. */
    if (http->exchange_count == MAX_EXCHANGES)
        end(TAILQ_FIRST(&http->exchanges));
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange) {
        log_limited(LOG_LEVEL_WARNING, "out of memory for an HTTP connection");
        close(socket);
        return;
    }
    exchange->http = http;
    uv_tcp_init(http->loop, &exchange->stream);
    uv_timer_init(http->loop, &exchange->deadline);
    exchange->open_handles = 2;
    http_parser_init(&exchange->parser, HTTP_REQUEST);
    exchange->stream.data = exchange->deadline.data = exchange->parser.data = exchange;
    TAILQ_INSERT_TAIL(&http->exchanges, exchange, link);
    http->exchange_count++;
    uv_timer_start(&exchange->deadline, on_deadline, http->timeout_ms, 0);
    int error = uv_tcp_open(&exchange->stream, socket);
    if (error)
        close(socket);
    if (error || uv_read_start((uv_stream_t *)&exchange->stream, lend_input, on_read) != 0)
        end(exchange);
}

int http_open(struct http *http, uv_loop_t *loop, const struct endpoint *endpoint,
              struct fault *fault)
{
    http->loop = loop;
    TAILQ_INIT(&http->exchanges);
    if (listener_open_tcp(&http->listener, endpoint, fault))
        return fault->code;
    return listener_start(&http->listener, loop, on_client, http, fault);
}

void http_close(struct http *http)
{
    listener_close(&http->listener);
    while (!TAILQ_EMPTY(&http->exchanges))
        end(TAILQ_FIRST(&http->exchanges));
}
