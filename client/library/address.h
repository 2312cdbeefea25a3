/* Finding the daemon. */
#ifndef CLIENT_LIBRARY_ADDRESS_H
#define CLIENT_LIBRARY_ADDRESS_H

/* Connects a blocking socket to `address`, or for NULL to the default that fftd.h describes. A
 * failure becomes the thread's latest. */
int address_connect(int peer, const char *address);

#endif
