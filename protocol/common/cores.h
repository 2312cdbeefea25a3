/* The cores that this thread may run on. */
#ifndef PROTOCOL_COMMON_CORES_H
#define PROTOCOL_COMMON_CORES_H

#include <sched.h>
#include <stdbool.h>

static inline unsigned cores_usable(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

/* With fewer, a thread that spins takes a core from the one that it waits for. */
static inline bool cores_allow_polling(void)
{
    return cores_usable() >= 4;
}

#endif
