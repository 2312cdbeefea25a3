/* cairo, libsndfile and libarchive bring in dozens of libraries, which would slow the start of
 * every command. So the code that uses each is a module, loaded when a file needs it. */
#ifndef FFTCTL_MODULE_H
#define FFTCTL_MODULE_H

#include <limits.h>
#include <stdbool.h>

#define MODULE_PATH_BYTES (2 * PATH_MAX)

/* The path of a file in the library folder of this installation. Reports a failure. */
bool module_path(const char *file, char path[MODULE_PATH_BYTES]);

/* The address of an object in the module, which stays loaded. NULL, after a report, on failure. */
const void *module_find(const char *module, const char *object);

#endif
