/* Chooses between the CPU and the daemon for each FFT call of an unchanged program, from the times
 * that its caller measures. It knows nothing of libfftd. docs/offload.md gives the rule.
 *
 *     switch (offload_choose(key, bytes)) {
 *     case OFFLOAD_DAEMON: run it there, then offload_record(key, OFFLOAD_DAEMON, ns).
 *                          If that fails: offload_failed(), and answer on the CPU.
 *     case OFFLOAD_WARM:   have another thread connect and make the plan, and then call
 *                          offload_warmed() or offload_failed(). Go on as for OFFLOAD_CPU.
 *     case OFFLOAD_CPU:    run it here, then offload_record(key, OFFLOAD_CPU, ns).
 *     case OFFLOAD_BYPASS: run it here. Its time is of no interest.
 *     }
 *
 * Any thread may call any function, and none waits for more than a short lock. A forked child keeps
 * the settings and the measured times, warms its plans anew, and counts from zero. */
#ifndef CLIENT_OFFLOAD_OFFLOAD_H
#define CLIENT_OFFLOAD_OFFLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With OFFLOAD_AUTO, a call whose input and output add up to less stays in the process. */
#define OFFLOAD_SMALL_BYTES (UINT64_C(256) << 10)

enum offload_mode { OFFLOAD_AUTO, OFFLOAD_ALWAYS, OFFLOAD_NEVER };
enum offload_route { OFFLOAD_BYPASS, OFFLOAD_CPU, OFFLOAD_WARM, OFFLOAD_DAEMON };

/* Why a call went where it did. Only the first three count calls that the daemon answered. */
enum offload_reason {
    OFFLOAD_FORCED,
    OFFLOAD_DAEMON_FASTER,
    OFFLOAD_DAEMON_TRIAL,
    OFFLOAD_DISABLED,
    OFFLOAD_SMALL,
    OFFLOAD_UNSUPPORTED,
    OFFLOAD_RARE,
    OFFLOAD_WARMING,
    OFFLOAD_CPU_FASTER,
    OFFLOAD_CPU_TRIAL,
    OFFLOAD_REFUSED,
    OFFLOAD_NO_DAEMON,
    OFFLOAD_REASON_COUNT
};

struct offload_settings {
    enum offload_mode mode;
    bool report;             /* whether offload_report() prints */
    uint64_t (*clock)(void); /* in nanoseconds; NULL: the monotonic clock */
};

/* Reads FFTD_OFFLOAD and FFTD_REPORT. Returns NULL, or for a bad value a message that lasts until
 * this thread's next call; `settings` then has OFFLOAD_NEVER. */
const char *offload_read_environment(struct offload_settings *settings);
/* Call it before the functions below. Another call forgets all that was learnt and counted. */
void offload_start(const struct offload_settings *settings);

/* A key for the bytes that describe a shape: all that its plan and its speed depend on. */
uint64_t offload_key(const void *description, size_t bytes);

/* `bytes` is the size of the call's input and output together. Only OFFLOAD_AUTO gives OFFLOAD_CPU
 * or OFFLOAD_WARM. The CPU's calls are counted here, and the daemon's when they are recorded. */
enum offload_route offload_choose(uint64_t key, uint64_t bytes);
/* The time of a whole call, with its copies. Any route but OFFLOAD_DAEMON means the CPU. */
void offload_record(uint64_t key, enum offload_route route, uint64_t ns);
void offload_warmed(uint64_t key);

/* The daemon did not do what `route` asked for: OFFLOAD_DAEMON, whose call is now counted as the
 * CPU's, or OFFLOAD_WARM. If `unreachable` is NULL the daemon refused, and with OFFLOAD_AUTO this
 * shape stays on the CPU for a while. Otherwise it is the cause of the daemon's absence: all shapes
 * stay on the CPU for a while, and the first such cause is printed as a warning. */
void offload_failed(uint64_t key, enum offload_route route, const char *unreachable);

/* Counts a call that was never offered to offload_choose(), as with OFFLOAD_UNSUPPORTED. */
void offload_count(enum offload_reason reason);
uint64_t offload_counted(enum offload_reason reason);
/* Prints the counts to stderr, if the settings ask for it and there was a call. Call it at exit. */
void offload_report(void);

#endif
