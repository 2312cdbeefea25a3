/* The types that a key's value can have, each with the type of its member in struct settings. */
#ifndef CONFIG_VALUES_H
#define CONFIG_VALUES_H

#include "config/keys.h"

extern const struct value_type value_count;    /* uint64_t */
extern const struct value_type value_size;     /* uint64_t, in bytes */
extern const struct value_type value_duration; /* uint64_t, in milliseconds */
extern const struct value_type value_moment;   /* uint64_t, in microseconds */
extern const struct value_type value_choice;   /* uint32_t: an index into the key's choices */
extern const struct value_type value_socket;   /* char *: a path that fits a socket address */
extern const struct value_type value_file;     /* char *: a path, or NULL for none */
extern const struct value_type value_module;   /* char *: one of the key's choices, or a path */
extern const struct value_type value_endpoint; /* struct endpoint */
extern const struct value_type value_group;    /* char[GROUP_NAME_BYTES]: empty for none */
extern const struct value_type value_devices;  /* `devices` and `device_count` */
extern const struct value_type value_plans;    /* `plans` and `plan_count` */

#endif
