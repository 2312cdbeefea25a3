#include "config/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>
#include <unistd.h>

#include "config/quantity.h"

static void *member(const struct key *key, struct settings *settings)
{
    return (char *)settings + key->offset;
}

static const void *const_member(const struct key *key, const struct settings *settings)
{
    return (const char *)settings + key->offset;
}

static const struct quantity *quantity_of(const struct key *key)
{
    if (key->type == &value_count)
        return &quantity_count;
    if (key->type == &value_moment)
        return &quantity_microseconds;
    return key->type == &value_size ? &quantity_bytes : &quantity_milliseconds;
}

static bool takes_auto(const struct key *key)
{
    return key->fallback && strcmp(key->fallback, "auto") == 0;
}

static uint64_t automatic_number(const struct key *key)
{
    if (!key->ram_share)
        return 0;
    uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t share = ram / key->ram_share / MIB * MIB;
    return key->ram_cap ? smaller(key->ram_cap, share) : share;
}

static int parse_number(const struct key *key, const char *text, struct settings *settings,
                        struct fault *fault)
{
    const struct quantity *quantity = quantity_of(key);
    uint64_t *value = member(key, settings);
    if (takes_auto(key) &&
        (strcasecmp(text, "auto") == 0 || (!key->ram_share && strcmp(text, "0") == 0))) {
        *value = automatic_number(key);
        return 0;
    }
    if (quantity_parse(quantity, text, value, fault))
        return fault->code;
    if (*value < key->least)
        return fault_set(fault, FAULT_INVALID, "%.80s is too small: the least is %s", text,
                         quantity_format(quantity, key->least).text);
    if (key->most && *value > key->most)
        return fault_set(fault, FAULT_INVALID, "%.80s is too large: the most is %s", text,
                         quantity_format(quantity, key->most).text);
    if (key->power_of_two && (*value & (*value - 1)))
        return fault_set(fault, FAULT_INVALID, "%.80s is not a power of two", text);
    return 0;
}

static void print_number(const struct key *key, const struct settings *settings, FILE *stream)
{
    const uint64_t *value = const_member(key, settings);
    struct quantity_text number = quantity_format(quantity_of(key), *value);
    fprintf(stream, "%s = %s\n", key->name, !*value && takes_auto(key) ? "auto" : number.text);
}

const struct value_type value_count = { "N", .parse = parse_number, .print = print_number };
const struct value_type value_size = { "SIZE", .parse = parse_number, .print = print_number };
const struct value_type value_duration = { "TIME", .parse = parse_number, .print = print_number };
const struct value_type value_moment = { "TIME", .parse = parse_number, .print = print_number };

static int find_choice(const struct key *key, const char *text, uint32_t *index,
                       struct fault *fault)
{
    char listed[128] = "";
    for (uint32_t i = 0; key->choices[i]; i++) {
        if (strcasecmp(text, key->choices[i]) == 0) {
            *index = i;
            return 0;
        }
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s%s", i ? ", " : "", key->choices[i]);
    }
    return fault_set(fault, FAULT_INVALID, "\"%.80s\" is not one of %s", text, listed);
}

static int parse_choice(const struct key *key, const char *text, struct settings *settings,
                        struct fault *fault)
{
    return find_choice(key, text, member(key, settings), fault);
}

static void print_choice(const struct key *key, const struct settings *settings, FILE *stream)
{
    const uint32_t *index = const_member(key, settings);
    fprintf(stream, "%s = %s\n", key->name, key->choices[*index]);
}

const struct value_type value_choice = { "", .parse = parse_choice, .print = print_choice };

static void release_path(const struct key *key, struct settings *settings)
{
    char **path = member(key, settings);
    free(*path);
    *path = NULL;
}

static int parse_path(const struct key *key, const char *text, struct settings *settings,
                      struct fault *fault)
{
    if (*text == '~' || *text == '$')
        return fault_set(fault, FAULT_INVALID, "'%c' is not expanded: write the whole path", *text);
    for (const char *next = text; *next; next++)
        if (iscntrl((unsigned char)*next))
            return fault_set(fault, FAULT_INVALID, "the path has a control character");
    release_path(key, settings);
    char **path = member(key, settings);
    *path = strdup(text);
    return *path ? 0 : fault_no_memory(fault);
}

static void print_path(const struct key *key, const struct settings *settings, FILE *stream)
{
    const char *path = *(char *const *)const_member(key, settings);
    if (!path)
        path = "none";
    const char *quote = strchr(path, '"') ? "'" : strpbrk(path, " #;'") ? "\"" : "";
    fprintf(stream, "%s = %s%s%s\n", key->name, quote, path, quote);
}

static int parse_socket(const struct key *key, const char *text, struct settings *settings,
                        struct fault *fault)
{
    size_t most = sizeof((struct sockaddr_un){ 0 }.sun_path) - 1;
    if (strlen(text) > most)
        return fault_set(fault, FAULT_INVALID,
                         "the path is too long for a socket: %zu bytes, and the most is %zu",
                         strlen(text), most);
    return parse_path(key, text, settings, fault);
}

static int parse_file(const struct key *key, const char *text, struct settings *settings,
                      struct fault *fault)
{
    if (strcasecmp(text, "none") != 0)
        return parse_path(key, text, settings, fault);
    release_path(key, settings);
    return 0;
}

static int parse_module(const struct key *key, const char *text, struct settings *settings,
                        struct fault *fault)
{
    uint32_t index = 0;
    if (strchr(text, '/'))
        return parse_path(key, text, settings, fault);
    if (find_choice(key, text, &index, fault))
        return fault_set(fault, fault->code, "%s, or a path with a '/'", fault->message);
    return parse_path(key, key->choices[index], settings, fault);
}

const struct value_type value_socket = { "PATH", .is_path = true, .parse = parse_socket,
                                         .print = print_path, .release = release_path };
const struct value_type value_file = { "FILE", .is_path = true, .parse = parse_file,
                                       .print = print_path, .release = release_path };
const struct value_type value_module = { "PATH", .is_path = true, .parse = parse_module,
                                         .print = print_path, .release = release_path };

static int parse_endpoint(const struct key *key, const char *text, struct settings *settings,
                          struct fault *fault)
{
    struct endpoint endpoint = { 0 };
    const char *flaw = strcasecmp(text, "off") == 0 ? NULL : endpoint_parse(text, &endpoint);
    if (flaw)
        return fault_set(fault, FAULT_INVALID,
                         "\"%.80s\" %s; expected off, or HOST:PORT such as 127.0.0.1:9750 or "
                         "[::1]:9750 (0.0.0.0 or [::] is every interface)",
                         text, flaw);
    memcpy(member(key, settings), &endpoint, sizeof endpoint);
    return 0;
}

static void print_endpoint(const struct key *key, const struct settings *settings, FILE *stream)
{
    fprintf(stream, "%s = %s\n", key->name, endpoint_format(const_member(key, settings)).text);
}

const struct value_type value_endpoint = { "HOST:PORT", .parse = parse_endpoint,
                                           .print = print_endpoint };
