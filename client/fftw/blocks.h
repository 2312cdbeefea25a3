/* The large blocks of fftw_malloc(), which can become memory that the daemon shares.
 *
 * Shared memory is slow to make, so a block starts out ordinary. Once the daemon has served it
 * often enough, its contents move to a buffer of libfftd's, whose pages are then mapped at the
 * block's address too. Jobs name the buffer, which is the block's *alias*. */
#ifndef CLIENT_FFTW_BLOCKS_H
#define CLIENT_FFTW_BLOCKS_H

#include <fftd.h>
#include <stdbool.h>

/* NULL if FFTW is to allocate it. */
void *blocks_allocate(size_t bytes);
/* Returns false if the memory is not a block. */
bool blocks_free(void *memory);

/* Where a job finds a dense operand of the calling thread's FFTW call: in an alias, or at `start`.
 */
void *blocks_locate(fftd_client *client, void *start, size_t bytes);
/* After a job on this operand was refused, as when a new daemon had no room for its alias. */
void blocks_distrust(const void *start);

#endif
