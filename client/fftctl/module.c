#include "client/fftctl/module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

#include "client/fftctl/report.h"

const void *module_find(const char *module, const char *object)
{
    char program[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        report_errno("/proc/self/exe");
        return NULL;
    }
    snprintf(path, sizeof path, "%s/" FFTCTL_MODULES "/%s.so", dirname(program), module);
    void *handle = dlopen(path, RTLD_NOW);
    const void *found = handle ? dlsym(handle, object) : NULL;
    if (!found)
        report_failure("cannot load the %s module: %s", module, dlerror());
    return found;
}
