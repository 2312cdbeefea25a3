#include "config/keys.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "config/quantity.h"
#include "config/values.h"
#include "protocol/common/macros.h"

static const char *const backends[] = { "auto", "cuda", "cpu", NULL };
static const char *const log_levels[] = { "error", "warning", "info", "debug", NULL };

#define KEY(key_name, kind, member, default_text, ...)                                             \
    {                                                                                              \
        .name = (key_name), .type = &value_##kind, .offset = offsetof(struct settings, member),    \
        .fallback = (default_text), .help = __VA_ARGS__                                            \
    }

const struct key keys[] = {
    KEY("socket", socket, socket, "/run/fftd/fftd.sock",
        "The socket to listen on. If XDG_RUNTIME_DIR is set, the default is fftd/fftd.sock there",
        .needs_restart = true),
    KEY("tcp", endpoint, tcp, "off", "Where to listen for remote clients, who need a token",
        .needs_restart = true),
    KEY("token_file", file, token_file, "none",
        "The tokens of TCP clients, one a line; none takes the systemd credential \"tokens\""),
    KEY("tcp_threads", count, tcp_threads, "auto",
        "Threads that copy TCP samples; auto is half the cores, up to 8, or none under four cores",
        .least = 1, .most = 64, .needs_restart = true),
    KEY("backend", module, backend, "auto", "What runs the transforms", .choices = backends,
        .needs_restart = true),
    KEY("log_level", choice, log_level, "info", "The least severe messages to log",
        .choices = log_levels),
    KEY("http", endpoint, http, "off", "Where to serve /metrics and /ready", .needs_restart = true),
    KEY("admin_group", group, admin_group, "none",
        "A group whose members see every user's clients in the status", .needs_restart = true),
    KEY("devices", devices, devices, "all",
        "The GPUs to use: CUDA's numbers such as 0,1, or bus ids or UUIDs", .needs_restart = true),
    KEY("memory_budget", size, memory_budget, "auto",
        "Device memory for each worker; auto is half of the device's", .least = MIB,
        .needs_restart = true),
    KEY("slot_size", size, slot_size, "16M", "The size of the chunks that a large job is cut into",
        .least = 4 * KIB, .most = GIB, .needs_restart = true),
    KEY("fuse_limit", size, fuse_limit, "256K",
        "Jobs of up to this much work run in a persistent kernel; 0 is off", .most = MIB,
        .needs_restart = true),
    KEY("pin_slice", size, pin_slice, "16M", "How much of a shared buffer is pinned at a time",
        .least = 64 * KIB, .most = GIB, .power_of_two = true, .needs_restart = true),
    KEY("poll_time", moment, poll_us, "100us",
        "How long a thread polls before it sleeps, in us or ms, given four cores or more",
        .most = 10000, .needs_restart = true),
    KEY("plan_cache_count", count, plan_cache_count, "256", "Plans that each worker caches",
        .least = 1, .needs_restart = true),
    KEY("plan_cache_bytes", size, plan_cache_bytes, "1G", "Memory for each worker's cached plans",
        .least = 1, .needs_restart = true),
    KEY("cpu_threads", count, cpu_threads, "auto",
        "Threads of the CPU backend; auto is one for each usable core", .least = 1, .most = 1024,
        .needs_restart = true),
    KEY("plan", plans, plans, NULL,
        "A plan to build at the start and keep, such as \"rfft f32 8x4096\"; repeatable"),
    KEY("compile_timeout", duration, compile_timeout_ms, "60s",
        "How long the helper process may compile one plan; 0s compiles in the daemon",
        .most = 24 * 60 * MINUTE_MS),
    KEY("compiler_idle", duration, compiler_idle_ms, "30s",
        "How long the helper process stays after its last plan", .most = 24 * 60 * MINUTE_MS),
    KEY("read_timeout", duration, read_timeout_ms, "60s",
        "How long a client may pause in the middle of a request", .least = 1,
        .most = 24 * 60 * MINUTE_MS),
    KEY("stop_timeout", duration, stop_timeout_ms, "20s",
        "How long a stopping daemon works on the jobs that it has accepted",
        .most = 24 * 60 * MINUTE_MS),
    KEY("hang_timeout", duration, hang_timeout_ms, "2min",
        "How long a chunk or a plan may take before the device counts as lost", .least = 1,
        .most = 24 * 60 * MINUTE_MS),
    KEY("write_timeout", duration, write_timeout_ms, "60s",
        "How long a client may leave its replies unread", .least = 1, .most = 24 * 60 * MINUTE_MS),

    KEY("max_connections", count, limit[RESOURCE_CONNECTIONS], "8192", "Connections in all",
        .least = 1),
    KEY("max_connections_per_user", count, user_limit[RESOURCE_CONNECTIONS], "2048",
        "Connections of one user", .least = 1),
    KEY("max_jobs", count, limit[RESOURCE_JOBS], "65536", "Jobs in flight in all", .least = 1),
    KEY("max_jobs_per_user", count, user_limit[RESOURCE_JOBS], "16384",
        "Jobs in flight of one user", .least = 1),
    KEY("max_buffers", count, limit[RESOURCE_BUFFERS], "32768", "Shared buffers in all",
        .least = 1),
    KEY("max_buffers_per_user", count, user_limit[RESOURCE_BUFFERS], "8192",
        "Shared buffers of one user", .least = 1),
    KEY("max_pinned_bytes", size, limit[RESOURCE_PINNED_BYTES], "auto",
        "Memory in shared buffers in all; auto is half of RAM", .least = 1, .ram_share = 2),
    KEY("max_pinned_bytes_per_user", size, user_limit[RESOURCE_PINNED_BYTES], "auto",
        "Memory in shared buffers of one user; auto is a quarter of RAM", .least = 1,
        .ram_share = 4),
    KEY("max_inline_bytes", size, limit[RESOURCE_INLINE_BYTES], "auto",
        "Inline samples in flight in all; auto is 4G, or a quarter of RAM if less", .least = 1,
        .ram_share = 4, .ram_cap = 4 * GIB),
    KEY("max_inline_bytes_per_user", size, user_limit[RESOURCE_INLINE_BYTES], "auto",
        "Inline samples in flight of one user; auto is 2G, or an eighth of RAM if less", .least = 1,
        .ram_share = 8, .ram_cap = 2 * GIB),
    KEY("max_job_bytes", size, max_job_bytes, "1T", "Input and output of one job together",
        .least = 1),
    KEY("max_stream_frame_bytes", size, max_stream_frame_bytes, "64M",
        "One frame or block of a stream, over all its channels", .least = 1),
    KEY("max_plans", count, limit[RESOURCE_PLANS], "65536", "Plan handles in all", .least = 1),
    KEY("max_plans_per_user", count, user_limit[RESOURCE_PLANS], "16384",
        "Plan handles of one user", .least = 1),
    KEY("max_device_bytes", size, limit[RESOURCE_DEVICE_BYTES], "auto",
        "Device arrays in all; auto is half of each worker's memory_budget", .least = 1),
    KEY("max_device_bytes_per_user", size, user_limit[RESOURCE_DEVICE_BYTES], "auto",
        "Device arrays of one user; auto is half of max_device_bytes", .least = 1),
};
const size_t key_count = COUNT_OF(keys);
static_assert(COUNT_OF(keys) <= KEYS_CAPACITY, "raise KEYS_CAPACITY");

#define MAX_NAME_BYTES 64

/* The edits that turn `name`, of at most MAX_NAME_BYTES, into the key's (Levenshtein). */
static size_t distance(const char *name, size_t length, const struct key *key)
{
    size_t row[MAX_NAME_BYTES + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (const char *wanted = key->name; *wanted; wanted++) {
        size_t diagonal = row[0]++;
        for (size_t i = 0; i < length; i++) {
            int letter = name[i] == '-' ? '_' : tolower((unsigned char)name[i]);
            size_t replaced = diagonal + (letter != *wanted);
            diagonal = row[i + 1];
            row[i + 1] = smaller(replaced, smaller(row[i], diagonal) + 1);
        }
    }
    return row[length];
}

static const struct key *closest_within(const char *name, size_t length, size_t most_edits)
{
    const struct key *closest = NULL;
    size_t to_beat = most_edits + 1;
    for (size_t i = 0; i < key_count && length <= MAX_NAME_BYTES; i++) {
        size_t edits = distance(name, length, &keys[i]);
        if (edits < to_beat) {
            closest = &keys[i];
            to_beat = edits;
        }
    }
    return closest;
}

const struct key *keys_find(const char *name, size_t length)
{
    return closest_within(name, length, 0);
}

const struct key *keys_nearest(const char *name, size_t length)
{
    return closest_within(name, length, 1 + length / 3);
}

int key_set(const struct key *key, const char *text, struct settings *settings, struct fault *fault)
{
    if (!*text)
        return fault_set(fault, FAULT_INVALID, "the value is empty");
    return key->type->parse(key, text, settings, fault);
}
