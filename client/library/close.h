#ifndef CLIENT_LIBRARY_CLOSE_H
#define CLIENT_LIBRARY_CLOSE_H

#include <unistd.h>

/* Closes a descriptor unless it is -1, and sets it to -1. */
static inline void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

#endif
