/* Jobs with a receiver's ops, which are never fused. Each frame of their input is a tone in noise,
 * and their results are checked against the DFT's definition. */
#ifndef SOAK_RECEIVER_H
#define SOAK_RECEIVER_H

#include "tests/soak/programs/session.h"

enum receiver_op {
    RECEIVER_TUNING, /* spectra at two frequencies of the client's own */
    RECEIVER_CROSS,  /* the mean products of two channels' spectra */
    RECEIVER_PEAKS,  /* the greatest peak of each spectrum */
};

void receiver_run(struct session *session, const struct episode *episode, enum receiver_op op,
                  uint64_t frames);

#endif
