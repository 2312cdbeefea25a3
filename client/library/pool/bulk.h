/* With copy threads, the samples of long frames cross all of a pool's sockets at once, in both
 * directions. The threads only move bytes within a frame: its start and its end, and so every
 * change of state and every error, stay with the calling thread. */
#ifndef CLIENT_LIBRARY_POOL_BULK_H
#define CLIENT_LIBRARY_POOL_BULK_H

#include <stdbool.h>

struct pool;

/* Makes one system call for each such frame. False if there was none. */
bool bulk_move(struct pool *pool);

#endif
