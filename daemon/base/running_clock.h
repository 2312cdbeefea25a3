/* The loop's time without the spells in which the process did not run, as after SIGSTOP or in a
 * paused virtual machine. Clients' timeouts count in it. */
#ifndef DAEMON_BASE_RUNNING_CLOCK_H
#define DAEMON_BASE_RUNNING_CLOCK_H

#include <stdint.h>
#include <uv.h>

struct running_clock {
    const uv_loop_t *loop;
    uint64_t tick_ms; /* while the loop runs, its owner reads it this often */
    uint64_t read_at, absent_ms;
};

static inline uint64_t running_clock_ms(struct running_clock *clock)
{
    uint64_t now = uv_now(clock->loop);
    if (now - clock->read_at > 2 * clock->tick_ms)
        clock->absent_ms += now - clock->read_at;
    clock->read_at = now;
    return now - clock->absent_ms;
}

#endif
