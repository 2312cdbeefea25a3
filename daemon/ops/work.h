/* A job of the engine, with what the daemon does about its news. */
#ifndef DAEMON_OPS_WORK_H
#define DAEMON_OPS_WORK_H

#include "gpu/engine.h"

struct work {
    void (*on_news)(struct work *work, const struct job_news *news);
    struct job job;
};

/* Passes on as much of the news as suits one turn of the loop. True if there may be more. */
bool work_collect(struct engine *engine);

#endif
