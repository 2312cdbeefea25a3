/* Counts fallible calls and says which are to fail. It lies in a file that the test maps too, so
 * the test can arm it, disarm it and read it at any time. harness/injection.py has the same layout.
 */
#ifndef TESTS_FAULTY_TRIGGER_H
#define TESTS_FAULTY_TRIGGER_H

#include <stdbool.h>
#include <stdint.h>

struct trigger {
    _Atomic uint64_t calls;       /* numbers them from 1 */
    _Atomic uint64_t first, last; /* the calls that fail; none counts while `last` is 0 */
    _Atomic uint64_t fired;
    _Atomic uint64_t owner; /* the process whose blocks and mappings are counted */
    _Atomic uint64_t blocks, mappings;
    char site[64]; /* of call `first` */
};

/* Maps the file that this environment variable names. NULL if it is not set. */
struct trigger *trigger_open(const char *variable);

/* Counts a call. `offset` is its place in its module, for addr2line, or 0. */
bool trigger_fires(struct trigger *trigger, const char *call, uintptr_t offset);

#endif
