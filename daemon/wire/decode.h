/* From a request's first frame, or a ring's entry, to its plain form. */
#ifndef DAEMON_WIRE_DECODE_H
#define DAEMON_WIRE_DECODE_H

#include "daemon/wire/decode_device.h"
#include "protocol/ring.h"

/* It points into itself and into the frame. */
struct decoded {
    struct request request;
    const msgpack_object *input, *output, *spec, *steps;
    struct view_maps view_maps;
    msgpack_object_str name, token; /* of a hello; `ptr` is NULL if they are not given */
    uint64_t protocol;
    /* These are last, since most requests leave them untouched. */
    struct spec spec_storage;
    struct view_requests views;
};

/* FAULT_INVALID, naming the key, unless it is a well-formed request. Leaves the request's session
 * and descriptor to the caller. */
int decode_request(const struct frame *frame, struct decoded *decoded, struct fault *fault);

/* Reads each member at most once, since the client may be changing it. The request is filled in
 * after a failure too, but for its session. */
int decode_entry(const volatile struct ring_entry *entry, struct request *request,
                 struct fault *fault);
/* The part of that which names arrays. `flags` is the caller's copy of the entry's. */
struct array_requests decode_entry_arrays(const volatile struct ring_entry *entry, unsigned flags);

/* Whether the frame names this op, whatever else is wrong with it. */
bool decode_has_op(const struct frame *frame, enum op op);

/* For a later frame of a request: FAULT_CANCELLED if it withdraws that, or FAULT_INVALID. */
int decode_continuation(const struct frame *frame, struct fault *fault);

#endif
