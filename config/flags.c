/* getopt_long() is not used: it takes abbreviations, which each new key could break. */
#include "config/flags.h"

#include <string.h>

#include "config/file.h"
#include "protocol/common/macros.h"
#include "protocol/common/text.h"

static const struct {
    const char *flag;
    enum settings_action action;
    const char *help;
} actions[] = {
    { "--check-config", ACTION_CHECK_CONFIG, "Check the settings, print them and exit" },
    { "--probe", ACTION_PROBE, "Measure the devices' copy and memory rates, and exit" },
    { "--help", ACTION_HELP, "Print this help and exit" },
    { "--version", ACTION_VERSION, "Print the version and exit" },
};

/* An action, a key with its value, or else --config with its value. */
struct flag {
    enum settings_action action;
    const struct key *key;
    const char *value;
};

struct flag_name {
    char text[72];
};

static struct flag_name name_of(const struct key *key)
{
    struct flag_name name;
    snprintf(name.text, sizeof name.text, "--%s", key->name);
    for (char *next = name.text; (next = strchr(next, '_'));)
        *next = '-';
    return name;
}

static int refuse_flag(const char *word, size_t length, struct fault *fault)
{
    size_t dashes = strspn(word, "-");
    const struct key *nearest = dashes ? keys_nearest(word + dashes, length - dashes) : NULL;
    if (nearest)
        return fault_set(fault, FAULT_INVALID, "unknown flag %.*s; did you mean %s?", (int)length,
                         word, name_of(nearest).text);
    return fault_set(fault, FAULT_INVALID, "%s \"%.80s\"; see fftd --help",
                     dashes ? "unknown flag" : "unexpected argument", word);
}

/* Reads the flag at argv[*next], and moves past it and its value. */
static int next_flag(int argc, char **argv, int *next, struct flag *flag, struct fault *fault)
{
    const char *word = argv[(*next)++];
    if (strcmp(word, "-h") == 0)
        word = "--help";
    size_t length = strcspn(word, "=");
    *flag = (struct flag){ .action = ACTION_SERVE };
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (!text_equals(word, length, actions[i].flag))
            continue;
        flag->action = actions[i].action;
        return word[length] ? fault_set(fault, FAULT_INVALID, "%s takes no value", actions[i].flag)
                            : 0;
    }
    if (strncmp(word, "--", 2) == 0)
        flag->key = keys_find(word + 2, length - 2);
    if (!flag->key && !text_equals(word, length, "--config"))
        return refuse_flag(word, length, fault);
    if (word[length])
        flag->value = word + length + 1;
    else if (*next < argc && strncmp(argv[*next], "--", 2) != 0)
        flag->value = argv[(*next)++];
    if (!flag->value || !*flag->value)
        return fault_set(fault, FAULT_INVALID, "%.*s needs a value", (int)length, word);
    return 0;
}

int flags_scan(int argc, char **argv, enum settings_action *action, const char **file,
               struct fault *fault)
{
    *action = ACTION_SERVE;
    *file = NULL;
    for (int next = 1; next < argc && *action != ACTION_HELP && *action != ACTION_VERSION;) {
        struct flag flag;
        if (next_flag(argc, argv, &next, &flag, fault))
            return fault->code;
        if (flag.action != ACTION_SERVE)
            *action = flag.action;
        else if (!flag.key)
            *file = flag.value;
    }
    return 0;
}

int flags_apply(int argc, char **argv, struct settings *settings, bool given[KEYS_CAPACITY],
                struct fault *fault)
{
    for (int next = 1; next < argc;) {
        struct flag flag;
        if (next_flag(argc, argv, &next, &flag, fault))
            return fault->code;
        if (!flag.key)
            continue;
        if (key_set(flag.key, flag.value, settings, fault))
            return fault_set(fault, fault->code, "%s: %s", name_of(flag.key).text, fault->message);
        given[flag.key - keys] = true;
    }
    return 0;
}

static void print_key_help(const struct key *key, FILE *stream)
{
    fprintf(stream, "  %s ", name_of(key).text);
    for (const char *const *choice = key->choices; choice && *choice; choice++)
        fprintf(stream, "%s%s", *choice, choice[1] || *key->type->placeholder ? "|" : "");
    fputs(key->type->placeholder, stream);
    if (key->fallback)
        fprintf(stream, "  (default: %s)", key->fallback);
    fprintf(stream, "\n      %s\n", key->help);
}

void settings_print_help(FILE *stream)
{
    fputs("Usage: fftd [FLAG]...\n"
          "Runs FFTs on this machine's GPUs for other processes.\n\n"
          "  --config FILE    Read FILE (default: " FILE_DEFAULT_PATH " if it exists)\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        fprintf(stream, "  %-16s %s\n", actions[i].flag, actions[i].help);
    fputs("\nEach flag below is also a key of the file, as in \"slot_size = 16M\". Flags win.\n"
          "A SIZE takes K, M, G or T, in powers of 1024. A TIME takes ms, s or min.\n\n",
          stream);
    for (size_t i = 0; i < key_count; i++)
        print_key_help(&keys[i], stream);
}
