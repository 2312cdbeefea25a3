/* The daemon's command line. A failure names the flag. */
#ifndef CONFIG_FLAGS_H
#define CONFIG_FLAGS_H

#include "config/keys.h"

/* Reads what is needed before the file: the action, and --config, which points into `argv` or is
 * NULL. */
int flags_scan(int argc, char **argv, enum settings_action *action, const char **file,
               struct fault *fault);

/* Stores the values of the keys' flags, and marks those keys in `given`. */
int flags_apply(int argc, char **argv, struct settings *settings, bool given[KEYS_CAPACITY],
                struct fault *fault);

#endif
