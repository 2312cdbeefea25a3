/* Builds the plans that the settings name, one after another, and keeps them. */
#ifndef DAEMON_LIFE_WARMUP_H
#define DAEMON_LIFE_WARMUP_H

#include "config/settings.h"
#include "gpu/engine.h"

struct warmup {
    struct engine *engine;
    struct share *user, *share;
    struct submission *submission;
    struct job_sink sink;
    struct prepared *prepared; /* that is being built */
    const struct settings *settings;
    size_t next;
    unsigned mark;
    bool is_running;
    void (*on_done)(struct warmup *warmup, const struct fault *fault); /* NULL: success */
};

/* Takes a zeroed one. warmup_close() undoes it, after a failure too. */
int warmup_open(struct warmup *warmup, struct engine *engine, struct fault *fault);
void warmup_close(struct warmup *warmup);

/* The settings must last until on_done, which may come before this returns. After a success, plans
 * that only earlier settings named can be evicted. */
void warmup_start(struct warmup *warmup, const struct settings *settings,
                  void (*on_done)(struct warmup *warmup, const struct fault *fault));
void warmup_abort(struct warmup *warmup, const struct fault *reason);

#endif
