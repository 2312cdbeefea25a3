/* The config file, as people save it. */
#ifndef CONFIG_FILE_H
#define CONFIG_FILE_H

#include "config/keys.h"

#define FILE_DEFAULT_PATH "/etc/fftd/fftd.conf"

/* Stores the file's values, and marks their keys in `given`. A failure names the file and line.
 * Not thread-safe. */
int file_apply(const char *path, struct settings *settings, bool given[KEYS_CAPACITY],
               struct fault *fault);

#endif
