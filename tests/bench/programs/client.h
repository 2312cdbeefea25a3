/* Calls of libfftd that end the program if they fail. */
#ifndef BENCH_CLIENT_H
#define BENCH_CLIENT_H

#include <fftd.h>

void client_require(int result, const char *call);

/* To $FFTD_ADDRESS. A lost daemon is a failure, so that no figure hides a restart. The caller of
 * the second sets any options but `size` and `reconnect_ms`. */
fftd_client *client_connect(void);
fftd_client *client_connect_with(struct fftd_options options);

void *client_allocate(fftd_client *client, uint64_t bytes);

#endif
