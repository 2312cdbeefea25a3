/* The value of `devices`. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/values.h"

#define MAX_DEVICE_INDEX 1023
#define SEPARATORS ", \t"

/* In a pattern, x stands for a hexadecimal digit. */
static bool matches(const char *text, const char *pattern)
{
    for (; *pattern; text++, pattern++)
        if (*pattern == 'x' ? !isxdigit((unsigned char)*text)
                            : toupper((unsigned char)*text) != *pattern)
            return false;
    return !*text;
}

static void change_case(char *text, int (*change)(int))
{
    for (; *text; text++)
        *text = (char)change((unsigned char)*text);
}

/* Writes it as nvidia-smi does, from any form that lspci or CUDA gives. False if it is none. */
static bool read_device(const char *word, char name[SETTINGS_DEVICE_BYTES])
{
    static const char no_domain[] = "00000000:";
    static const char *const bus_ids[] = { "xxxxxxxx:xx:xx.x", "xxxx:xx:xx.x", "xx:xx.x" };
    for (size_t i = 0; i < sizeof bus_ids / sizeof *bus_ids; i++) {
        if (matches(word, bus_ids[i])) {
            int missing = (int)(strlen(bus_ids[0]) - strlen(word));
            snprintf(name, SETTINGS_DEVICE_BYTES, "%.*s%.16s", missing, no_domain, word);
            change_case(name, toupper);
            return true;
        }
    }
    if (matches(word, "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) {
        snprintf(name, SETTINGS_DEVICE_BYTES, "GPU%.40s", word + strlen("GPU"));
        change_case(name + strlen("GPU"), tolower);
        return true;
    }
    char *end;
    unsigned long index = strtoul(word, &end, 10);
    snprintf(name, SETTINGS_DEVICE_BYTES, "%lu", index);
    return isdigit((unsigned char)*word) && !*end && index <= MAX_DEVICE_INDEX;
}

static int parse_devices(const struct key *key, const char *text, struct settings *settings,
                         struct fault *fault)
{
    (void)key;
    settings->device_count = 0;
    if (strcasecmp(text, "all") == 0)
        return 0;
    for (const char *next = text; *next;) {
        char word[SETTINGS_DEVICE_BYTES];
        size_t length = strcspn(next, SEPARATORS);
        snprintf(word, sizeof word, "%.*s", (int)length, next);
        if (settings->device_count == SETTINGS_MAX_DEVICES)
            return fault_set(fault, FAULT_INVALID, "lists more than %d devices",
                             SETTINGS_MAX_DEVICES);
        if (length >= sizeof word ||
            !read_device(word, settings->devices[settings->device_count++]))
            return fault_set(
                fault, FAULT_INVALID,
                "\"%.80s\" is not \"all\" or a list of device numbers such as 0,1, bus "
                "ids such as 0000:1B:00.0, or whole UUIDs as nvidia-smi -L prints them",
                text);
        next += length + strspn(next + length, " \t");
        if (*next == ',')
            next += 1 + strspn(next + 1, " \t");
    }
    return 0;
}

static void print_devices(const struct key *key, const struct settings *settings, FILE *stream)
{
    fprintf(stream, "%s = %s", key->name, settings->device_count ? "" : "all");
    for (unsigned i = 0; i < settings->device_count; i++)
        fprintf(stream, "%s%s", i ? "," : "", settings->devices[i]);
    fputc('\n', stream);
}

const struct value_type value_devices = { "all|LIST", .parse = parse_devices,
                                          .print = print_devices };
