/* The table of keys, which drives the file, the flags, --help and settings_print(). */
#ifndef CONFIG_KEYS_H
#define CONFIG_KEYS_H

#include "config/settings.h"

/* Room for one entry per key in arrays indexed by `key - keys`. */
#define KEYS_CAPACITY 128

struct key;

struct value_type {
    const char *placeholder; /* stands for the value in --help */
    bool repeatable;
    bool is_path; /* may hold the characters that start a comment */
    /* Stores `text`, which is not empty. The message leaves out the key's name. */
    int (*parse)(const struct key *key, const char *text, struct settings *settings,
                 struct fault *fault);
    /* Prints whole "KEY = VALUE" lines, which `parse` reads back. */
    void (*print)(const struct key *key, const struct settings *settings, FILE *stream);
    void (*release)(const struct key *key, struct settings *settings); /* may be NULL */
};

struct key {
    const char *name;
    const struct value_type *type;
    size_t offset;        /* of the member of struct settings */
    const char *fallback; /* the default, as a user writes it; NULL for none */
    const char *help;
    uint64_t least, most; /* of a number; a `most` of 0 sets no limit */
    bool power_of_two;
    bool needs_restart;
    /* A number whose fallback is "auto" takes that word. It stands for 0, or with `ram_share` for
     * the host's memory divided by that, up to `ram_cap` if there is one. */
    uint64_t ram_share, ram_cap;
    const char *const *choices; /* ends with NULL */
};

extern const struct key keys[];
extern const size_t key_count;

/* Both ignore letter case, and take '-' for '_'. The name need not be terminated. */
const struct key *keys_find(const char *name, size_t length);
/* The key that a misspelt name probably means, or NULL. */
const struct key *keys_nearest(const char *name, size_t length);

/* Stores one value. The message leaves out the key's name. */
int key_set(const struct key *key, const char *text, struct settings *settings,
            struct fault *fault);

#endif
