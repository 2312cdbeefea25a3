/* The process's one client, and its scratch buffers. A forked child starts with neither. */
#ifndef CLIENT_FFTW_CONNECTION_H
#define CLIENT_FFTW_CONNECTION_H

#include <fftd.h>
#include <stdbool.h>

struct scratch {
    void *memory;
    size_t bytes;
};

/* Connects if need be, and returns an fftd_error. The client lasts as long as the process: after a
 * restart of the daemon, libfftd restores its shared memory. */
int connection_get(fftd_client **client);

/* Shared memory of at least this size, for the calling thread alone. Returns an fftd_error. */
int scratch_take(fftd_client *client, size_t bytes, struct scratch *scratch);
/* Keeps it for the next call, unless a job on it failed. */
void scratch_return(fftd_client *client, struct scratch scratch, bool has_failed);

#endif
