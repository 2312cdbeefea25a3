#ifndef CLIENT_LIBRARY_SPIN_H
#define CLIENT_LIBRARY_SPIN_H

/* For each turn of a loop that polls memory. It leaves the core's units to its other thread. */
static inline void spin_pause(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
