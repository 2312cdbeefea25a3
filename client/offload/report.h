/* The text that FFTD_REPORT asks for. */
#ifndef CLIENT_OFFLOAD_REPORT_H
#define CLIENT_OFFLOAD_REPORT_H

#include "client/offload/offload.h"

/* To stderr, in one write, so that the reports of several processes do not mix. */
void offload_print_counts(const uint64_t counts[OFFLOAD_REASON_COUNT]);

#endif
