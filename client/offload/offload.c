#include "client/offload/offload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/offload/race.h"
#include "client/offload/report.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

/* A key has one set of the table, and replaces the shape there that was used least recently. */
#define SETS 128
#define WAYS 8

/* A pause doubles with each failure in a row. */
#define FIRST_PAUSE NS_PER_S
#define MOST_DOUBLINGS 6

struct backoff {
    unsigned failures;
    uint64_t until;
};

struct shape {
    uint64_t key;
    uint64_t last_use; /* 0: the entry is free */
    struct race race;
    struct backoff refusal;
};

/* Adaptive, since it is held for much less time than a sleep takes. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct {
    uint64_t (*clock)(void);
    struct shape shapes[SETS][WAYS];
    uint64_t uses;
    int64_t credit; /* see race.h */
    struct backoff absence;
    bool warned;
} state;

static _Atomic enum offload_mode mode;
static atomic_bool reports;
static _Atomic uint64_t counts[OFFLOAD_REASON_COUNT];

const char *offload_read_environment(struct offload_settings *settings)
{
    static _Thread_local char message[128];
    const char *choice = getenv("FFTD_OFFLOAD"), *report = getenv("FFTD_REPORT");
    *settings = (struct offload_settings){ .mode = OFFLOAD_NEVER,
                                           .report = report && strcmp(report, "1") == 0 };
    if (report && *report && !settings->report && strcmp(report, "0") != 0) {
        snprintf(message, sizeof message, "FFTD_REPORT: \"%.40s\" is not 0 or 1", report);
        return message;
    }
    if (!choice || !*choice || strcmp(choice, "auto") == 0) {
        settings->mode = OFFLOAD_AUTO;
    } else if (strcmp(choice, "always") == 0) {
        settings->mode = OFFLOAD_ALWAYS;
    } else if (strcmp(choice, "never") != 0) {
        snprintf(message, sizeof message, "FFTD_OFFLOAD: \"%.40s\" is not auto, always or never",
                 choice);
        return message;
    }
    return NULL;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void clear_counts(void)
{
    for (int reason = 0; reason < OFFLOAD_REASON_COUNT; reason++)
        counts[reason] = 0;
}

static void cool_all(void)
{
    for (int set = 0; set < SETS; set++)
        for (int way = 0; way < WAYS && state.shapes[set][way].last_use; way++)
            race_cool(&state.shapes[set][way].race);
}

static void start_child(void)
{
    if (state.uses)
        cool_all();
    clear_counts();
    release_lock();
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, release_lock, start_child);
}

void offload_start(const struct offload_settings *settings)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    take_lock();
    if (state.clock) /* else it is zero, and its pages need not be touched */
        memset(&state, 0, sizeof state);
    state.clock = settings->clock ? settings->clock : clock_ns;
    mode = settings->mode;
    reports = settings->report;
    clear_counts();
    release_lock();
}

/* FNV-1a. */
uint64_t offload_key(const void *description, size_t bytes)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)description)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static struct shape *shape_of(uint64_t key)
{
    struct shape *set = state.shapes[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SETS];
    struct shape *shape = set;
    for (int way = 0; way < WAYS; way++) {
        if (set[way].last_use && set[way].key == key) {
            set[way].last_use = ++state.uses;
            return &set[way];
        }
        if (set[way].last_use < shape->last_use)
            shape = &set[way];
    }
    *shape = (struct shape){ .key = key, .last_use = ++state.uses };
    return shape;
}

static bool is_paused(const struct backoff *backoff)
{
    return backoff->failures && state.clock() < backoff->until;
}

/* Threads that meet the same failure count as one. */
static void back_off(struct backoff *backoff)
{
    if (!is_paused(backoff))
        backoff->until =
            state.clock() + (FIRST_PAUSE << smaller(backoff->failures++, MOST_DOUBLINGS));
}

static enum offload_route choose_locked(uint64_t key, uint64_t bytes, enum offload_reason *reason)
{
    *reason = OFFLOAD_NO_DAEMON;
    if (is_paused(&state.absence))
        return OFFLOAD_BYPASS;
    if (mode == OFFLOAD_ALWAYS)
        return OFFLOAD_DAEMON;
    struct shape *shape = shape_of(key);
    *reason = OFFLOAD_REFUSED;
    if (is_paused(&shape->refusal))
        return OFFLOAD_BYPASS;
    return race_choose(&shape->race, bytes, &state.credit, reason);
}

enum offload_route offload_choose(uint64_t key, uint64_t bytes)
{
    enum offload_route route = OFFLOAD_BYPASS;
    enum offload_reason reason = mode == OFFLOAD_NEVER ? OFFLOAD_DISABLED : OFFLOAD_SMALL;
    if (mode == OFFLOAD_ALWAYS || (mode == OFFLOAD_AUTO && bytes >= OFFLOAD_SMALL_BYTES)) {
        take_lock();
        route = choose_locked(key, bytes, &reason);
        release_lock();
    }
    if (route != OFFLOAD_DAEMON)
        offload_count(reason);
    return route;
}

void offload_record(uint64_t key, enum offload_route route, uint64_t ns)
{
    enum side side = route == OFFLOAD_DAEMON ? SIDE_DAEMON : SIDE_CPU;
    enum offload_reason reason = OFFLOAD_FORCED;
    take_lock();
    if (mode == OFFLOAD_AUTO) {
        struct shape *shape = shape_of(key);
        bool was_trial = shape->race.in_trial && shape->race.leader == SIDE_CPU;
        reason = was_trial ? OFFLOAD_DAEMON_TRIAL : OFFLOAD_DAEMON_FASTER;
        race_record(&shape->race, side, ns, &state.credit);
        if (side == SIDE_DAEMON)
            shape->refusal.failures = 0;
    }
    if (side == SIDE_DAEMON) {
        state.absence.failures = 0;
        offload_count(reason);
    }
    release_lock();
}

void offload_warmed(uint64_t key)
{
    take_lock();
    shape_of(key)->race.plan = PLAN_WARM;
    release_lock();
}

void offload_failed(uint64_t key, enum offload_route route, const char *unreachable)
{
    take_lock();
    bool warns = unreachable && !state.warned;
    if (unreachable) {
        state.warned = true;
        back_off(&state.absence);
        cool_all();
    } else {
        struct shape *shape = shape_of(key);
        back_off(&shape->refusal);
        race_cool(&shape->race);
    }
    release_lock();
    if (route == OFFLOAD_DAEMON)
        offload_count(unreachable ? OFFLOAD_NO_DAEMON : OFFLOAD_REFUSED);
    if (warns)
        fprintf(stderr, "fftd: warning: FFTs run on the CPU until a daemon answers: %s\n",
                unreachable);
}

void offload_count(enum offload_reason reason)
{
    atomic_fetch_add_explicit(&counts[reason], 1, memory_order_relaxed);
}

uint64_t offload_counted(enum offload_reason reason)
{
    return counts[reason];
}

void offload_report(void)
{
    uint64_t snapshot[OFFLOAD_REASON_COUNT];
    for (int reason = 0; reason < OFFLOAD_REASON_COUNT; reason++)
        snapshot[reason] = counts[reason];
    if (reports)
        offload_print_counts(snapshot);
}
