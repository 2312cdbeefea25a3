/* Where a job's samples lie: in its client's buffers, or in staging memory. */
#ifndef DAEMON_SESSION_PLACEMENT_H
#define DAEMON_SESSION_PLACEMENT_H

#include "daemon/session/buffer.h"

struct placement {
    struct range input, output;
    struct block *block; /* its inline output, its open row, then its inline input */
};

/* Checks the places that are given, and finds their ranges. It changes nothing in the session. */
int placement_find(struct placement *found, const struct session *session, struct place input,
                   struct place output, const struct prepared *prepared, struct fault *fault);

/* Takes a zeroed placement, which must be released even after a failure. Sets those of `operands`
 * that it holds. */
int placement_open(struct placement *placement, const struct request *request,
                   const struct prepared *prepared, struct operands *operands, struct fault *fault);
void placement_release(struct placement *placement);

#endif
