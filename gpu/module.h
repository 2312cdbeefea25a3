/* Choosing and loading a backend. */
#ifndef GPU_MODULE_H
#define GPU_MODULE_H

#include "gpu/backend.h"

/* `choice` is "auto", a backend's name or the path of a module. The module stays loaded. */
int module_load(const char *choice, const struct backend **backend, struct fault *fault);

/* Which of the backend's `available` devices has this number, bus id or UUID. FAULT_INVALID, with a
 * list of them, if none has. */
int module_find_device(const struct backend *backend, const char *name, unsigned available,
                       unsigned *index, struct fault *fault);

struct device_identity module_identify(const struct backend *backend, unsigned index);

/* Whether the system under `root` ("" for this one) has an NVIDIA GPU, working or not. */
bool module_sees_gpu(const char *root);

/* Why that system's GPU cannot serve, whatever is installed; or NULL. */
const char *module_gpu_obstacle(const char *root);

#endif
