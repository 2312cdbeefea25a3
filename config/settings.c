#include "config/settings.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/file.h"
#include "config/flags.h"

static const struct key *key_at(size_t offset)
{
    size_t i = 0;
    while (i < key_count && keys[i].offset != offset)
        i++;
    assert(i < key_count);
    return &keys[i];
}

static int apply_file(const char *path, struct settings *settings, bool *given, struct fault *fault)
{
    if (!path) {
        /* A default file that is there but out of reach is an error, not a reason to skip it. */
        if (access(FILE_DEFAULT_PATH, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
            return 0;
        path = FILE_DEFAULT_PATH;
    }
    settings->file = strdup(path);
    return settings->file ? file_apply(path, settings, given, fault) : fault_no_memory(fault);
}

static int apply_runtime_directory(struct settings *settings, bool *given, struct fault *fault)
{
    const struct key *key = key_at(offsetof(struct settings, socket));
    const char *directory = getenv("XDG_RUNTIME_DIR");
    if (given[key - keys] || !directory || !*directory)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/fftd/fftd.sock", directory);
    if (key_set(key, path, settings, fault))
        return fault_set(fault, fault->code, "socket in XDG_RUNTIME_DIR: %s", fault->message);
    given[key - keys] = true;
    return 0;
}

static int apply_defaults(struct settings *settings, const bool *given, struct fault *fault)
{
    for (size_t i = 0; i < key_count; i++)
        if (!given[i] && keys[i].fallback && key_set(&keys[i], keys[i].fallback, settings, fault))
            return fault->code;
    return 0;
}

int settings_load(struct settings *settings, int argc, char **argv, struct fault *fault)
{
    const char *file;
    bool given[KEYS_CAPACITY] = { 0 };
    *settings = (struct settings){ 0 };
    if (flags_scan(argc, argv, &settings->action, &file, fault))
        return fault->code;
    if (settings->action == ACTION_HELP || settings->action == ACTION_VERSION)
        return 0;
    if (apply_file(file, settings, given, fault) ||
        flags_apply(argc, argv, settings, given, fault) ||
        apply_runtime_directory(settings, given, fault) || apply_defaults(settings, given, fault)) {
        settings_release(settings);
        return fault->code;
    }
    return 0;
}

void settings_release(struct settings *settings)
{
    for (size_t i = 0; i < key_count; i++)
        if (keys[i].type->release)
            keys[i].type->release(&keys[i], settings);
    free(settings->file);
    *settings = (struct settings){ 0 };
}

const char *settings_limit_key(enum resource resource, bool per_user)
{
    size_t limits =
        per_user ? offsetof(struct settings, user_limit) : offsetof(struct settings, limit);
    return key_at(limits + resource * sizeof(uint64_t))->name;
}

void settings_print(const struct settings *settings, FILE *stream)
{
    for (size_t i = 0; i < key_count; i++)
        keys[i].type->print(&keys[i], settings, stream);
}

/* NULL when out of memory. */
static char *printed(const struct key *key, const struct settings *settings)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        key->type->print(key, settings, stream);
        fclose(stream);
    }
    return text;
}

void settings_each_unreloadable(const struct settings *old, const struct settings *new,
                                void (*report)(const char *key))
{
    for (const struct key *key = keys; key < keys + key_count; key++) {
        if (!key->needs_restart)
            continue;
        char *before = printed(key, old), *after = printed(key, new);
        if (before && after && strcmp(before, after) != 0)
            report(key->name);
        free(before);
        free(after);
    }
}
