/* Helper processes that build a new plan first. Compiling kernels blocks every thread of a process
 * inside the driver; a helper takes that on itself, and leaves them in the JIT cache. Another one
 * starts only while all that run are at work. */
#ifndef GPU_PLANS_COMPILER_H
#define GPU_PLANS_COMPILER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "gpu/backend.h"

/* A program that has a compiler must pass control to compiler_serve() when this is its argv[0]. */
#define COMPILER_NAME "fftd-compiler"
#define COMPILER_REMEMBERS 1024
#define COMPILER_HELPERS 4

struct helper_process {
    pid_t pid;  /* 0 if there is none to wait for */
    int socket; /* -1 if none runs */
    uint64_t used_at;
    bool is_taken; /* by a planner, which alone may then touch the rest */
};

struct compiler {
    const struct backend *backend;
    int module; /* held open, so that an upgrade cannot give a helper another version */
    _Atomic uint64_t timeout_ms; /* of a plan; 0: none, and plans are built in this process only */

    pthread_mutex_t lock;
    pthread_cond_t has_free_helper;
    struct helper_process helpers[COMPILER_HELPERS];
    uint64_t remembered;
    _Atomic uint64_t requests, starts;
    struct fft_key compiled[COMPILER_REMEMBERS];
    struct fault trouble; /* why the latest helper could not start; no code if it could */
    bool has_told_trouble;
};

void compiler_init(struct compiler *compiler, const struct backend *backend);
void compiler_release(struct compiler *compiler);

/* From a planner; it blocks. Fails if the helper does while it works on this plan, and with
 * FAULT_CANCELLED some time after `is_abandoned` is set. Where no helper can start, it leaves the
 * compiling to the caller. */
int compiler_warm(struct compiler *compiler, unsigned device_index, const struct fft_key *key,
                  const atomic_bool *is_abandoned, struct fault *fault);

/* Ends the helpers that have been idle for this long, since they hold device memory. */
void compiler_tidy(struct compiler *compiler, uint64_t idle_ms);

/* Gives why helpers cannot start, once each time that they cease to. Otherwise 0. */
int compiler_take_trouble(struct compiler *compiler, struct fault *fault);

/* The helper's whole life. Returns its exit status. */
int compiler_serve(void);

#endif
