#ifndef DAEMON_MEMORY_MEMFD_H
#define DAEMON_MEMORY_MEMFD_H

#include <stdint.h>

#include "protocol/fault.h"

/* Accepts only a descriptor that can be mapped without the client being able to raise SIGBUS in the
 * daemon, or to have the daemon pay for its pages. -1 is refused as missing. */
int memfd_check(int descriptor, uint64_t *bytes, uint64_t *inode, struct fault *fault);

#endif
