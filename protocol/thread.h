#ifndef PROTOCOL_THREAD_H
#define PROTOCOL_THREAD_H

#include <pthread.h>
#include <string.h>

#include "protocol/fault.h"

static inline int thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *context, struct fault *fault)
{
    int error = pthread_create(thread, NULL, run, context);
    if (error)
        return fault_set(fault, FAULT_NO_MEMORY, "cannot start the thread %s: %s", name,
                         strerror(error));
    pthread_setname_np(*thread, name);
    return 0;
}

#endif
