/* The daemon's settings, from its defaults, its file and its flags, in that order. */
#ifndef CONFIG_SETTINGS_H
#define CONFIG_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "config/group.h"
#include "protocol/endpoint.h"
#include "protocol/spec.h"

#define SETTINGS_MAX_DEVICES 16
#define SETTINGS_DEVICE_BYTES 48

/* What users hold. Each has a limit in all, and one per user. */
enum resource {
    RESOURCE_CONNECTIONS,  /* max_connections */
    RESOURCE_JOBS,         /* max_jobs */
    RESOURCE_BUFFERS,      /* max_buffers */
    RESOURCE_PINNED_BYTES, /* max_pinned_bytes */
    RESOURCE_INLINE_BYTES, /* max_inline_bytes */
    RESOURCE_PLANS,        /* max_plans */
    RESOURCE_DEVICE_BYTES, /* max_device_bytes; 0 is auto */
    RESOURCE_COUNT
};

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG };

enum settings_action {
    ACTION_SERVE,
    ACTION_CHECK_CONFIG,
    ACTION_PROBE,
    ACTION_HELP,
    ACTION_VERSION
};

struct settings {
    enum settings_action action;
    char *file; /* the file that was read, or NULL */

    char *socket;
    char *backend; /* "auto", "cuda", "cpu", or the path of a module */
    uint32_t log_level;
    struct endpoint http, tcp;
    char *token_file;     /* or NULL */
    uint64_t tcp_threads; /* 0: as suits the cores */
    char admin_group[GROUP_NAME_BYTES];

    unsigned device_count; /* 0: all. A device listed twice gets two workers. */
    /* Numbers, or bus ids or UUIDs as nvidia-smi writes them. */
    char devices[SETTINGS_MAX_DEVICES][SETTINGS_DEVICE_BYTES];
    uint64_t memory_budget; /* per worker; 0: half of the device's memory */
    uint64_t slot_size;
    uint64_t fuse_limit;
    uint64_t poll_us;
    uint64_t pin_slice;
    uint64_t plan_cache_count;
    uint64_t plan_cache_bytes;
    uint64_t cpu_threads; /* 0: as many as the process may use */

    size_t plan_count;
    struct spec *plans; /* resolved */

    uint64_t limit[RESOURCE_COUNT];
    uint64_t user_limit[RESOURCE_COUNT]; /* the keys end in _per_user; may exceed `limit` */
    uint64_t compile_timeout_ms, compiler_idle_ms;
    uint64_t max_job_bytes, max_stream_frame_bytes;
    uint64_t read_timeout_ms, write_timeout_ms, stop_timeout_ms, hang_timeout_ms;
};

/* Reads the flags and the file. A failure names the flag, or the file and line, and leaves nothing
 * to release. With ACTION_HELP or ACTION_VERSION nothing but `action` is set. Not thread-safe. */
int settings_load(struct settings *settings, int argc, char **argv, struct fault *fault);
void settings_release(struct settings *settings);

/* The key that sets a limit, for naming it in a refusal. */
const char *settings_limit_key(enum resource resource, bool per_user);

/* Calls `report` with each key that differs between the two, and that only a restart applies. */
void settings_each_unreloadable(const struct settings *old, const struct settings *new,
                                void (*report)(const char *key));

void settings_print_help(FILE *stream);

/* Prints the settings in force, in the form of the file. */
void settings_print(const struct settings *settings, FILE *stream);

#endif
