#include "daemon/pulse.h"

#include "protocol/common/clock.h"

static void take_news(struct pulse *pulse)
{
    if (!pulse->has_news)
        return;
    pulse->has_news = false;
    pulse->on_news(pulse);
}

static void on_bell(uv_async_t *bell)
{
    take_news(bell->data);
}

static void on_idle(uv_idle_t *polling)
{
    struct pulse *pulse = polling->data;
    uint64_t now = clock_ns();
    if (pulse->was_busy)
        pulse->polls_until = now + pulse->poll_ns;
    pulse->was_busy = false;
    /* The news is looked at afterwards, since the bell was not rung for any that came before. */
    if (now > pulse->polls_until) {
        pulse->is_polling = false;
        uv_idle_stop(polling);
    }
    take_news(pulse);
}

int pulse_open(struct pulse *pulse, uv_loop_t *loop, void (*on_news)(struct pulse *pulse))
{
    pulse->on_news = on_news;
    pulse->bell.data = pulse->polling.data = pulse;
    uv_idle_init(loop, &pulse->polling);
    return uv_async_init(loop, &pulse->bell, on_bell);
}

void pulse_notify(void *context)
{
    struct pulse *pulse = context;
    pulse->has_news = true;
    if (!pulse->is_polling)
        uv_async_send(&pulse->bell);
}

void pulse_stay_awake(struct pulse *pulse)
{
    pulse->was_busy = true;
    if (pulse->poll_ns == 0 || pulse->is_polling)
        return;
    pulse->is_polling = true;
    uv_idle_start(&pulse->polling, on_idle);
}
