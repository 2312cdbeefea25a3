#include "daemon/base/wakeup.h"

#include "protocol/common/clock.h"

void wakeup_take_news(struct wakeup *wakeup)
{
    if (!wakeup->has_news)
        return;
    wakeup->has_news = false;
    wakeup->on_news(wakeup);
}

static void on_async(uv_async_t *async)
{
    wakeup_take_news(async->data);
}

static void on_idle(uv_idle_t *polling)
{
    struct wakeup *wakeup = polling->data;
    uint64_t now = clock_ns();
    if (wakeup->was_busy)
        wakeup->polls_until = now + wakeup->poll_ns;
    wakeup->was_busy = false;
    /* The news is looked at afterwards, since no wake-up was sent for any that came before. */
    if (now > wakeup->polls_until) {
        wakeup->is_polling = false;
        uv_idle_stop(polling);
    }
    wakeup_take_news(wakeup);
}

int wakeup_open(struct wakeup *wakeup, uv_loop_t *loop, void (*on_news)(struct wakeup *wakeup))
{
    wakeup->on_news = on_news;
    wakeup->async.data = wakeup->polling.data = wakeup;
    uv_idle_init(loop, &wakeup->polling);
    return uv_async_init(loop, &wakeup->async, on_async);
}

void wakeup_notify(void *context)
{
    struct wakeup *wakeup = context;
    wakeup->has_news = true;
    if (!wakeup->is_polling)
        uv_async_send(&wakeup->async);
}

void wakeup_stay_awake(struct wakeup *wakeup)
{
    wakeup->was_busy = true;
    if (wakeup->poll_ns == 0 || wakeup->is_polling)
        return;
    wakeup->is_polling = true;
    uv_idle_start(&wakeup->polling, on_idle);
}
