/* Wakes the loop when another thread has news, and keeps it from sleeping for a moment after it was
 * busy: the next message often comes sooner than a sleeping thread could wake. */
#ifndef DAEMON_BASE_WAKEUP_H
#define DAEMON_BASE_WAKEUP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct wakeup {
    uv_async_t async;
    uv_idle_t polling;
    void (*on_news)(struct wakeup *wakeup);
    uint64_t poll_ns, polls_until;
    bool was_busy;
    atomic_bool is_polling, has_news;
};

/* Returns libuv's error. The loop closes its handles. */
int wakeup_open(struct wakeup *wakeup, uv_loop_t *loop, void (*on_news)(struct wakeup *wakeup));

/* From any thread; `context` is the wakeup. */
void wakeup_notify(void *context);

/* Calls on_news if there is any, as each turn of the loop does. */
void wakeup_take_news(struct wakeup *wakeup);

/* Something has happened that more is likely to follow. */
void wakeup_stay_awake(struct wakeup *wakeup);

#endif
