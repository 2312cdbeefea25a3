/* A group of users, by its name or its number. */
#ifndef CONFIG_GROUP_H
#define CONFIG_GROUP_H

#include <sys/types.h>

#include "protocol/fault.h"

#define GROUP_NAME_BYTES 256
#define GROUP_NONE ((gid_t)-1)

/* An empty name gives GROUP_NONE. May block, as it asks the name service. Not thread-safe. */
int group_find(const char *name, gid_t *group, struct fault *fault);

#endif
