/* Between the public fftd_spec and the protocol's spec. */
#ifndef CLIENT_LIBRARY_CALLS_PUBLIC_SPEC_H
#define CLIENT_LIBRARY_CALLS_PUBLIC_SPEC_H

#include "client/library/calls/array.h"
#include "protocol/spec.h"

/* Checks and resolves a caller's spec. A failure becomes the thread's latest. */
int public_spec_read(const struct fftd_spec *theirs, struct spec *spec, struct layout *layout,
                     struct arrays *arrays);

/* The same, but it leaves the spec unresolved, as a stream needs it. */
int public_spec_copy(const struct fftd_spec *theirs, struct spec *spec, struct arrays *arrays);

#endif
