#include "client/fftw/real.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

struct search {
    unsigned to_skip;
    char path[PATH_MAX];
};

static int take_path(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (search->to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

static bool is_ours(const void *function)
{
    static const char marker;
    Dl_info found, ours;
    return dladdr(function, &found) && dladdr(&marker, &ours) && found.dli_fbase == ours.dli_fbase;
}

/* A library that has the function stays loaded. */
static void *find_in(const char *path, int flags, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | flags);
    void *function = library ? dlsym(library, name) : NULL;
    if (function && !is_ours(function))
        return function;
    if (library)
        dlclose(library);
    return NULL;
}

/* RTLD_NEXT misses a plug-in's FFTW, and one in a Python wheel even has another soname. The walk
 * starts anew for each object, since dlopen() inside it could deadlock. */
static void *find_in_plugins(const char *name)
{
    void *function = NULL;
    for (unsigned index = 1; !function; index++) {
        struct search search = { .to_skip = index };
        if (!dl_iterate_phdr(take_path, &search))
            break;
        function = find_in(search.path, RTLD_NOLOAD, name);
    }
    return function;
}

void *real_find(const char *name, const char *soname)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function)
        function = find_in(soname, RTLD_NOLOAD, name);
    if (!function)
        function = find_in_plugins(name);
    if (!function)
        function = find_in(soname, 0, name);
    if (!function) {
        fprintf(stderr, "fftd: the program calls %s, but FFTW's %s cannot be loaded\n", name,
                soname);
        _exit(127);
    }
    return function;
}
