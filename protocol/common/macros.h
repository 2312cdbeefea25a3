#ifndef PROTOCOL_COMMON_MACROS_H
#define PROTOCOL_COMMON_MACROS_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#endif
