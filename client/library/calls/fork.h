/* Makes fork() safe for a process's clients. A child gets them whole, marked as inherited and
 * without descriptors, so that it cannot keep a dead parent's connection open. */
#ifndef CLIENT_LIBRARY_CALLS_FORK_H
#define CLIENT_LIBRARY_CALLS_FORK_H

#include "client/include/fftd.h"

/* Call both without the client's lock. */
int fork_watch(fftd_client *client);
void fork_forget(fftd_client *client);

#endif
