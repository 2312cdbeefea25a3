/* Finding the daemon. */
#ifndef CLIENT_LIBRARY_ADDRESS_H
#define CLIENT_LIBRARY_ADDRESS_H

/* Connects to `address`, or for NULL to the default that fftd.h describes. The caller owns the
 * socket, which is -1 after a failure; that becomes the thread's latest. */
int address_connect(const char *address, int *connected);

#endif
