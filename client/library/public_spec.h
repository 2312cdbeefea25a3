/* Between the public fftd_spec and the protocol's spec. */
#ifndef CLIENT_LIBRARY_PUBLIC_SPEC_H
#define CLIENT_LIBRARY_PUBLIC_SPEC_H

#include "client/include/fftd.h"
#include "protocol/spec.h"

/* Checks and resolves a caller's spec. A failure becomes the thread's latest. */
int public_spec_read(const struct fftd_spec *theirs, struct spec *spec, struct layout *layout);

#endif
