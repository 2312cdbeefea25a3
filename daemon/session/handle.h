/* What a client keeps in the daemon, under a number of its choice. */
#ifndef DAEMON_SESSION_HANDLE_H
#define DAEMON_SESSION_HANDLE_H

#include "daemon/session/session.h"

struct handle;

struct handle_kind {
    const char *name;
    /* The client has let go of it. */
    void (*release)(struct handle *handle);
};

struct handle {
    uint64_t number;
    const struct handle_kind *kind;
    bool is_ready; /* its request has been answered */
};

/* Claims the number that the request names. */
int handle_add(struct handle *handle, const struct handle_kind *kind, const struct request *request,
               struct fault *fault);

/* Gives the number back, and releases the object. */
void handle_free(struct session *session, struct handle *handle);

/* Frees as many as the session has credit for. Returns whether that was all. */
bool handles_free_all(struct session *session);

/* A ready handle of this kind, or of any for NULL. Otherwise NULL, with a fault that names `key`.
 */
struct handle *handle_find(const struct session *session, const struct handle_kind *kind,
                           const char *key, uint64_t number, struct fault *fault);

operation handle_serve_free;

#endif
