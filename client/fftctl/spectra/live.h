#ifndef FFTCTL_LIVE_H
#define FFTCTL_LIVE_H

/* From now on SIGINT and SIGTERM make `descriptor` read as ended. Another, a second or more later,
 * does what it did before. Returns 0, or reports and returns EXIT_FAILURE. */
int live_end_on_signal(int descriptor);

#endif
