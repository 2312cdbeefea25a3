/* Choosing and loading a backend. */
#ifndef GPU_MODULE_H
#define GPU_MODULE_H

#include "gpu/backend.h"

/* `choice` is "auto", a backend's name or the path of a module. The module stays loaded. */
int module_load(const char *choice, const struct backend **backend, struct fault *fault);

/* FAULT_INVALID unless `index` is one of the backend's `available` devices. */
int module_check_device(const struct backend *backend, unsigned index, unsigned available,
                        struct fault *fault);

/* Whether the system under `root` ("" for this one) has an NVIDIA GPU, working or not. */
bool module_sees_gpu(const char *root);

#endif
