#include "config/group.h"

#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/values.h"

int group_find(const char *name, gid_t *group, struct fault *fault)
{
    *group = GROUP_NONE;
    if (!*name)
        return 0;
    if (!name[strspn(name, "0123456789")]) {
        unsigned long long number = strtoull(name, NULL, 10);
        *group = number < GROUP_NONE ? (gid_t)number : GROUP_NONE;
    } else {
        const struct group *entry = getgrnam(name);
        *group = entry ? entry->gr_gid : GROUP_NONE;
    }
    if (*group == GROUP_NONE)
        return fault_set(fault, FAULT_INVALID, "there is no group \"%.80s\"", name);
    return 0;
}

static int parse_group(const struct key *key, const char *text, struct settings *settings,
                       struct fault *fault)
{
    char *name = (char *)settings + key->offset;
    gid_t group;
    if (strlen(text) >= GROUP_NAME_BYTES)
        return fault_set(fault, FAULT_INVALID, "the name is over %d bytes", GROUP_NAME_BYTES - 1);
    snprintf(name, GROUP_NAME_BYTES, "%s", strcasecmp(text, "none") == 0 ? "" : text);
    /* A daemon looks it up once, as it starts: a reload must not wait for the name service. */
    return settings->action == ACTION_CHECK_CONFIG ? group_find(name, &group, fault) : 0;
}

static void print_group(const struct key *key, const struct settings *settings, FILE *stream)
{
    const char *name = (const char *)settings + key->offset;
    fprintf(stream, "%s = %s\n", key->name, *name ? name : "none");
}

const struct value_type value_group = { "GROUP", .parse = parse_group, .print = print_group };
