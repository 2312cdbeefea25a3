/* Whose code made a call. FFTD_SCARCE_MODULES lists, with commas, how the file names of the modules
 * under test begin. */
#ifndef TESTS_FAULTY_CALLER_H
#define TESTS_FAULTY_CALLER_H

#include <stdbool.h>
#include <stdint.h>

struct caller {
    bool may_fail;   /* a module under test, or libc on its behalf, as when a stream grows */
    bool is_counted; /* such a module itself, or the faulty backend: it must give all back */
    uintptr_t offset;
};

void caller_init(void);
struct caller caller_at(void *return_address);

#endif
