#include "client/fftctl/arguments.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/fftctl/report.h"

enum { GLOBAL_ADDRESS, GLOBAL_HELP, GLOBAL_VERSION, GLOBAL_COUNT };
static const struct command_option globals[GLOBAL_COUNT + 1] = {
    [GLOBAL_ADDRESS] = { "address", "ADDRESS",
                         "The daemon's socket, or tcp://HOST:PORT (default: $FFTD_ADDRESS)" },
    [GLOBAL_HELP] = { "help", NULL, "Print this help" },
    [GLOBAL_VERSION] = { "version", NULL, "Print the version" },
};

/* getopt_long() gives an option's place in the table plus this, which is past every letter. */
#define FIRST_CODE 256
#define USAGE_COLUMNS 24

static void add_options(struct option *table, int first, const struct command_option *options)
{
    for (int i = first; options->name; i++, options++)
        table[i] =
            (struct option){ options->name, options->placeholder ? required_argument : no_argument,
                             NULL, FIRST_CODE + i };
}

static int refuse_option(int code, const struct option *table, const char *word)
{
    if (optopt >= FIRST_CODE)
        return report_usage("--%s %s", table[optopt - FIRST_CODE].name,
                            code == ':' ? "needs a value" : "takes no value");
    if (code == ':')
        return report_usage("-%c needs a value", optopt);
    return optopt ? report_usage("unknown option -%c", optopt)
                  : report_usage("unknown option %s", word);
}

int arguments_read(struct invocation *invocation, int argc, char **argv)
{
    struct option table[GLOBAL_COUNT + COMMAND_MAX_OPTIONS] = { 0 };
    add_options(table, 0, globals);
    if (invocation->command)
        add_options(table, GLOBAL_COUNT, invocation->command->options);
    int output = 0; /* -o is short for --output */
    while (table[output].name && strcmp(table[output].name, "output") != 0)
        output++;
    bool keeps_order = !invocation->command || invocation->command->operands_end_options;
    const char *letters = table[output].name ? ":ho:" : keeps_order ? "+:h" : ":h";
    optind = 0; /* starts afresh */
    for (int code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        int index = code == 'h' ? GLOBAL_HELP : code == 'o' ? output : code - FIRST_CODE;
        if (index < 0)
            return refuse_option(code, table, argv[optind - 1]);
        if (optarg && !*optarg)
            return report_usage("--%s needs a value", table[index].name);
        if (index == GLOBAL_ADDRESS)
            invocation->address = optarg;
        else if (index >= GLOBAL_COUNT)
            invocation->values[index - GLOBAL_COUNT] = optarg ? optarg : "";
        invocation->help |= index == GLOBAL_HELP;
        invocation->version |= index == GLOBAL_VERSION;
    }
    invocation->operands = argv + optind;
    invocation->operand_count = argc - optind;
    return 0;
}

const char *arguments_option(const struct invocation *invocation, const char *name)
{
    const struct command_option *options = invocation->command->options;
    size_t i = 0;
    while (options[i].name && strcmp(options[i].name, name) != 0)
        i++;
    assert(options[i].name);
    return invocation->values[i];
}

int arguments_integers(const struct invocation *invocation, const char *name, int64_t least,
                       int64_t most, int64_t *values, uint32_t capacity, uint32_t *count)
{
    const char *text = arguments_option(invocation, name);
    uint32_t used = 0;
    for (const char *next = text; next;) {
        char *end;
        errno = 0;
        long long value = strtoll(next, &end, 10);
        if (end == next || (*end && (*end != ',' || capacity == 1)))
            return report_usage("--%s: \"%s\" is not %s", name, text,
                                capacity == 1 ? "a whole number"
                                              : "a list of whole numbers with commas between");
        if (errno || value < least || value > most)
            return report_usage("--%s: %.*s is outside %" PRId64 " to %" PRId64, name,
                                (int)(end - next), next, least, most);
        if (used == capacity)
            return report_usage("--%s: takes at most %u numbers", name, capacity);
        values[used++] = value;
        next = *end ? end + 1 : NULL;
    }
    if (text)
        *count = used;
    return 0;
}

int arguments_integer(const struct invocation *invocation, const char *name, int64_t least,
                      int64_t most, int64_t *value)
{
    uint32_t count;
    return arguments_integers(invocation, name, least, most, value, 1, &count);
}

int arguments_positive(const struct invocation *invocation, const char *name, double *value)
{
    const char *text = arguments_option(invocation, name);
    if (!text)
        return 0;
    char *end;
    *value = strtod(text, &end);
    if (*end || !isfinite(*value) || *value <= 0)
        return report_usage("--%s: \"%s\" is not a number above 0", name, text);
    return 0;
}

int arguments_number(const struct invocation *invocation, const char *name, double *value)
{
    const char *text = arguments_option(invocation, name);
    if (!text)
        return 0;
    char *end;
    *value = strtod(text, &end);
    bool has_digits = end != text;
    double factor = *end == 'k' || *end == 'K' ? 1e3 : *end == 'M' ? 1e6 : *end == 'G' ? 1e9 : 1;
    end += factor > 1;
    *value *= factor;
    if (!has_digits || (*end && strcasecmp(end, "Hz") != 0) || !isfinite(*value))
        return report_usage("--%s: \"%s\" is not a number such as 48000, 2.4M or 1e9", name, text);
    return 0;
}

int arguments_choice(const struct invocation *invocation, const char *name, const char *choices,
                     unsigned *index)
{
    const char *text = arguments_option(invocation, name);
    if (!text)
        return 0;
    *index = 0;
    for (const char *choice = choices; *choice; ++*index) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(text, choice, length) == 0)
            return 0;
        choice += length + (choice[length] == '|');
    }
    return report_usage("--%s: \"%s\" is not one of %s", name, text, choices);
}

static void print_options(const struct command_option *option)
{
    for (; option->name; option++) {
        char usage[128];
        snprintf(usage, sizeof usage, "--%s %s", option->name,
                 option->placeholder ? option->placeholder : "");
        if (strlen(usage) < USAGE_COLUMNS)
            printf("  %-*s%s\n", USAGE_COLUMNS, usage, option->help);
        else
            printf("  %s\n  %*s%s\n", usage, USAGE_COLUMNS, "", option->help);
    }
}

void arguments_print_help(const struct command *command)
{
    puts("\nOptions:");
    if (command)
        print_options(command->options);
    print_options(globals);
}
