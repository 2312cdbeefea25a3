/* Wakes the loop when another thread has news, and keeps it from sleeping for a moment after it was
 * busy: the next message often comes sooner than a sleeping thread could wake. */
#ifndef DAEMON_PULSE_H
#define DAEMON_PULSE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct pulse {
    uv_async_t bell;
    uv_idle_t polling;
    void (*on_news)(struct pulse *pulse);
    uint64_t poll_ns, polls_until;
    bool was_busy;
    atomic_bool is_polling, has_news;
};

/* Returns libuv's error. The loop closes its handles. */
int pulse_open(struct pulse *pulse, uv_loop_t *loop, void (*on_news)(struct pulse *pulse));

/* From any thread; `context` is the pulse. */
void pulse_notify(void *context);

/* Something has happened that more is likely to follow. */
void pulse_stay_awake(struct pulse *pulse);

#endif
