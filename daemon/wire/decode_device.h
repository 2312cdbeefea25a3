/* The parts of a request that name device arrays: views, and the maps of its steps. */
#ifndef DAEMON_WIRE_DECODE_DEVICE_H
#define DAEMON_WIRE_DECODE_DEVICE_H

#include "daemon/session/message.h"
#include "protocol/frame.h"

/* The maps of device_input, device_output and device_filter; NULL for one that is not given. */
struct view_maps {
    const msgpack_object *input, *output, *filter;
};

int decode_views(const struct view_maps *maps, struct view_requests *views, struct fault *fault);

/* It leaves each step's map until that is read. */
int decode_steps(const msgpack_object *list, struct step_list *steps, struct fault *fault);

/* Tells the session of a refused job's `sequence` and outputs, as far as they can be read. */
void decode_refused_job(struct session *session, const struct frame *frame,
                        const struct fault *fault);

#endif
