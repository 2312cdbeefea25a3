/* The persistent kernel, on one thread of the host. */
#ifndef TESTS_FAULTY_MAILBOXES_H
#define TESTS_FAULTY_MAILBOXES_H

#include "tests/faulty/device.h"

#define MOST_MAILBOXES 64

/* Whether a program that is posted has an FFT of so many points. */
bool mailboxes_have_fft(const struct programs *programs, uint64_t points);

/* Runs what is posted, until the mailboxes are closed or their time is over. */
void mailboxes_serve(struct device *device, const struct programs *programs);

#endif
