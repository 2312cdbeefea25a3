#ifndef CLIENT_FFTW_THREAD_H
#define CLIENT_FFTW_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes none of the program's signals. Returns false if it cannot. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
