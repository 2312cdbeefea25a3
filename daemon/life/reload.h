/* Reads the settings and tokens again. The tokens take effect at once, since a revoked one must not
 * wait for a device. The settings do once their plans are built, and then all together. */
#ifndef DAEMON_LIFE_RELOAD_H
#define DAEMON_LIFE_RELOAD_H

#include "config/settings.h"

struct server;

struct reload {
    int argc;
    char **argv;
    struct settings next;
    bool is_wanted;
};

/* Reads the tokens now. The settings follow after any start or reload that is under way. */
void reload_request(struct server *server);

/* Starts the one that was put off, if any. */
void reload_resume(struct server *server);

#endif
