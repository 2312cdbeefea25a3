#include "gpu/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PCI_VENDOR_NVIDIA 0x10de
#define PCI_CLASS_DISPLAY 0x03

static unsigned long read_number(const char *folder, const char *name)
{
    char path[PATH_MAX], text[32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    unsigned long number = fgets(text, sizeof text, file) ? strtoul(text, NULL, 16) : 0;
    fclose(file);
    return number;
}

static bool is_nvidia_gpu(const char *folder)
{
    return read_number(folder, "vendor") == PCI_VENDOR_NVIDIA &&
           read_number(folder, "class") >> 16 == PCI_CLASS_DISPLAY;
}

static bool any_path(const char *root, const char *pattern, bool (*test)(const char *path))
{
    char full[PATH_MAX];
    snprintf(full, sizeof full, "%s%s", root, pattern);
    glob_t paths;
    if (glob(full, GLOB_NOSORT, NULL, &paths) != 0)
        return false;
    bool found = !test;
    for (size_t i = 0; i < paths.gl_pathc && !found; i++)
        found = test(paths.gl_pathv[i]);
    globfree(&paths);
    return found;
}

/* The bus shows a GPU whose driver is missing; the device nodes, one in a sandbox with no bus. */
bool module_sees_gpu(const char *root)
{
    return any_path(root, "/dev/nvidia[0-9]*", NULL) ||
           any_path(root, "/sys/bus/pci/devices/*", is_nvidia_gpu);
}

const char *module_gpu_obstacle(const char *root)
{
    return any_path(root, "/dev/dxg", NULL)
               ? "this is WSL2, whose GPU driver cannot address pinned host memory in place"
               : NULL;
}

static int find_module(const char *name, char *path, size_t capacity, struct fault *fault)
{
    char program[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    if (length < 0)
        return fault_set(fault, FAULT_FAILED, "cannot find the backends: /proc/self/exe: %s",
                         strerror(errno));
    program[length] = '\0';
    *strrchr(program, '/') = '\0';
    if ((size_t)snprintf(path, capacity, "%s/%s/%s.so", program, FFTD_BIN_TO_MODULES, name) >=
        capacity)
        return fault_set(fault, FAULT_FAILED, "the path of the %s backend is too long", name);
    if (access(path, F_OK) != 0)
        return fault_set(fault, FAULT_FAILED, "the %s backend is not installed: %s: %s", name, path,
                         strerror(errno));
    return 0;
}

int module_load(const char *choice, const struct backend **backend, struct fault *fault)
{
    char path[PATH_MAX];
    *backend = NULL;
    if (strcmp(choice, "auto") == 0)
        choice = module_sees_gpu("") ? "cuda" : "cpu";
    if (strchr(choice, '/'))
        snprintf(path, sizeof path, "%s", choice);
    else if (find_module(choice, path, sizeof path, fault))
        return fault->code;

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct backend *found = module ? dlsym(module, "fftd_backend") : NULL;
    if (!found)
        return fault_set(fault, FAULT_FAILED, "cannot load the backend %s: %s", choice, dlerror());
    if (strcmp(found->version, FFTD_VERSION) != 0)
        return fault_set(fault, FAULT_FAILED, "the backend %s is of version %s, not %s", path,
                         found->version, FFTD_VERSION);
    *backend = found;
    return 0;
}

struct device_identity module_identify(const struct backend *backend, unsigned index)
{
    return backend->identify ? backend->identify(index) : (struct device_identity){ 0 };
}

int module_find_device(const struct backend *backend, const char *name, unsigned available,
                       unsigned *index, struct fault *fault)
{
    char known[sizeof fault->message] = "", number[16];
    for (*index = 0; *index < available; ++*index) {
        snprintf(number, sizeof number, "%u", *index);
        if (strcmp(name, number) == 0)
            return 0;
    }
    for (*index = 0; *index < available && backend->identify; ++*index) {
        struct device_identity identity = backend->identify(*index);
        if (strcmp(name, identity.bus_id) == 0 || strcmp(name, identity.uuid) == 0)
            return 0;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s %u at %s", used ? "," : ":", *index,
                 identity.bus_id);
    }
    return fault_set(fault, FAULT_INVALID,
                     "devices: there is no device %s; the %s backend has %u%s", name, backend->name,
                     available, known);
}
