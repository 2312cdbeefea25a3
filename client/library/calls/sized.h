/* Public structs start with their size, so a caller's may be older (shorter) or newer (longer)
 * than the library's. `name` is the argument's, for the message of FAULT_INVALID. */
#ifndef CLIENT_LIBRARY_CALLS_SIZED_H
#define CLIENT_LIBRARY_CALLS_SIZED_H

#include <stddef.h>

int sized_check(const void *theirs, const char *name);

/* Fields that the caller lacks read as zero. Fields that the library lacks must be zero. */
int sized_read(void *ours, size_t our_size, const void *theirs, const char *name);

/* Fills a checked struct, with zero in fields that the library lacks, and leaves its size. */
void sized_write(void *theirs, const void *ours, size_t our_size);

#endif
