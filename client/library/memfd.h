/* Memory that a daemon accepts: a sealed memfd whose pages are all allocated. Nothing here
 * needs a lock. */
#ifndef CLIENT_LIBRARY_MEMFD_H
#define CLIENT_LIBRARY_MEMFD_H

#include "protocol/fault.h"

/* Refuses a size at which the kernel would not fail a call, but kill a process. */
int memfd_check_size(size_t bytes, struct fault *fault);

/* Maps a new, empty memfd. NULL, with errno set and a descriptor of -1, on failure. */
void *memfd_map(const char *name, size_t bytes, int *descriptor);

/* Allocates its pages, which is slow, and seals it. Returns 0 or an errno. */
int memfd_fill(int descriptor, void *memory, size_t bytes);

/* All three steps, for the library's own use. NULL, with a descriptor of -1, on failure. */
void *memfd_make(const char *name, size_t bytes, int *descriptor);

#endif
