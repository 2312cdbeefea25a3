#include "client/fftctl/module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>

#include "client/fftctl/report.h"

bool module_path(const char *file, char path[MODULE_PATH_BYTES])
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        report_errno("/proc/self/exe");
        return false;
    }
    snprintf(path, MODULE_PATH_BYTES, "%s/" FFTCTL_LIBRARIES "/%s", dirname(program), file);
    return true;
}

const void *module_find(const char *module, const char *object)
{
    char file[NAME_MAX], path[MODULE_PATH_BYTES];
    snprintf(file, sizeof file, "fftctl/%s.so", module);
    if (!module_path(file, path))
        return NULL;
    void *handle = dlopen(path, RTLD_NOW);
    const void *found = handle ? dlsym(handle, object) : NULL;
    if (!found)
        report_failure("cannot load the %s module: %s", module, dlerror());
    return found;
}
