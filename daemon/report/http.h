/* Serves pages that are only read, through libmicrohttpd on the loop. A connection gets one answer.
 */
#ifndef DAEMON_REPORT_HTTP_H
#define DAEMON_REPORT_HTTP_H

#include <stdio.h>
#include <sys/queue.h>

#include "daemon/net/listener.h"

struct http_page {
    const char *path; /* NULL ends a list of pages */
    const char *content_type;
    /* Returns the HTTP status. */
    unsigned (*write)(void *context, FILE *body);
};

struct http {
    /* Set by the caller. */
    const struct http_page *pages;
    void *context;
    uint64_t timeout_ms; /* of a connection that is quiet; rounded up to seconds */

    struct MHD_Daemon *server;
    uv_poll_t events;
    uv_timer_t timeout;
    struct listener listener;
    TAILQ_HEAD(, exchange) exchanges; /* oldest first */
    unsigned exchange_count;
};

/* Takes one that is zeroed but for the caller's members. Blocks as listener_open_tcp() does. */
int http_open(struct http *http, uv_loop_t *loop, const struct endpoint *endpoint,
              struct fault *fault);

/* Accepts one that is not open. The loop must then run, to close its handles. */
void http_close(struct http *http);

#endif
