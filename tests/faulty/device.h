/* The faulty backend's device, and the ways in which it misbehaves. */
#ifndef TESTS_FAULTY_DEVICE_H
#define TESTS_FAULTY_DEVICE_H

#include <stdatomic.h>

#include "gpu/cpu/fft.h"
#include "tests/faulty/queues.h"
#include "tests/faulty/script.h"

#define DEVICE_POISON 0xff

struct device {
    unsigned index;
    struct queues queues;
    pthread_mutex_t lock;
    pthread_cond_t has_marked;
    _Atomic uint64_t allocated;
    atomic_bool is_lost;
    struct fault first_failure;
};

struct device_fft {
    struct fft_key key;
    struct cpu_fft *cpu;
};

extern struct script script;

/* Reads the script and opens the trigger. It comes before all else. */
int device_read_commands(struct fault *fault);

/* Gives `code` if the trigger picks this call, else 0. `device` may be NULL. */
int device_inject(struct device *device, const char *call, int code, struct fault *fault);

/* The same for a call that only queues work, which is then not done. */
bool device_is_dropped(struct device *device, const char *call);

void device_rest(uint64_t ns);
void device_hang_if(bool is_wanted);

#endif
