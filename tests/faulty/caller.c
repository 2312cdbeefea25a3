#include "tests/faulty/caller.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FRAMES 24

struct place {
    const char *module;
    uintptr_t offset;
};

static const char *modules;

static struct place place_of(void *address)
{
    struct dl_find_object found;
    if (_dl_find_object(address, &found) != 0)
        return (struct place){ "", 0 };
    const struct link_map *map = found.dlfo_link_map;
    return (struct place){ *map->l_name ? basename(map->l_name) : program_invocation_short_name,
                           (uintptr_t)address - map->l_addr };
}

static bool is_among(struct place place, const char *list)
{
    for (size_t length; (length = strcspn(list, ",")); list += length + (list[length] == ','))
        if (strncmp(place.module, list, length) == 0)
            return true;
    return false;
}

static struct place place_above_libc(void)
{
    void *frames[MOST_FRAMES];
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        struct place place = place_of(frames[i]);
        if (!is_among(place, "libc.so,scarcity.so,libasan,libtsan"))
            return place;
    }
    return (struct place){ "", 0 };
}

void caller_init(void)
{
    /* Its first use loads a library. */
    place_above_libc();
    modules = getenv("FFTD_SCARCE_MODULES");
}

struct caller caller_at(void *return_address)
{
    if (!modules)
        return (struct caller){ 0 };
    struct place place = place_of(return_address);
    bool is_counted = is_among(place, modules) || is_among(place, "faulty.so");
    if (is_among(place, "libc.so"))
        place = place_above_libc();
    return (struct caller){ is_among(place, modules), is_counted, place.offset };
}
