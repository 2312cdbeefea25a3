/* Calls of libfftd that end the program if they fail. */
#ifndef BENCH_CLIENT_H
#define BENCH_CLIENT_H

#include <fftd.h>

void client_require(int result, const char *call);

/* To $FFTD_ADDRESS. A lost daemon is a failure, so that no figure hides a restart. */
fftd_client *client_connect(void);

void *client_allocate(fftd_client *client, uint64_t bytes);

#endif
