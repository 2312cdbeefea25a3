/* A helper process that builds a new plan first. Compiling kernels blocks every thread of a process
 * inside the driver; the helper takes that on itself, and leaves them in the JIT cache. */
#ifndef GPU_PLANS_COMPILER_H
#define GPU_PLANS_COMPILER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "gpu/backend.h"

/* A program that has a compiler must pass control to compiler_serve() when this is its argv[0]. */
#define COMPILER_NAME "fftd-compiler"
#define COMPILER_REMEMBERS 1024

struct compiler {
    const struct backend *backend;
    int module; /* held open, so that an upgrade cannot give the helper another version */
    _Atomic uint64_t timeout_ms; /* 0: plans are built in this process only */

    pthread_mutex_t lock;
    pid_t pid; /* 0 if there is no helper */
    int socket;
    uint64_t used_at, remembered;
    _Atomic uint64_t requests, starts;
    struct fft_key compiled[COMPILER_REMEMBERS];
};

void compiler_init(struct compiler *compiler, const struct backend *backend);
void compiler_release(struct compiler *compiler);

/* From a planner; it blocks. Fails if the helper does while it works on this plan, or takes too
 * long. Where no helper can start, it leaves the compiling to the caller. */
int compiler_warm(struct compiler *compiler, unsigned device_index, const struct fft_key *key,
                  struct fault *fault);

/* Ends a helper that has been idle for this long, since it holds device memory. Never blocks. */
void compiler_tidy(struct compiler *compiler, uint64_t idle_ms);

/* The helper's whole life. Returns its exit status. */
int compiler_serve(void);

#endif
