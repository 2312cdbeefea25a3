/* Reads the settings and tokens again. They take effect only once their plans are built, and then
 * all at once.
 */
#ifndef DAEMON_LIFE_RELOAD_H
#define DAEMON_LIFE_RELOAD_H

#include "daemon/net/tokens.h"

struct server;

struct reload {
    int argc;
    char **argv;
    struct settings next;
    struct tokens next_tokens;
    bool is_wanted;
};

/* Starts a reload now, or after the start or the reload that is under way. */
void reload_request(struct server *server);

/* Starts the one that was put off, if any. */
void reload_resume(struct server *server);

#endif
