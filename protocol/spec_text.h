/* The spec as a line of text: "TRANSFORM DTYPE SHAPE [KEY=VALUE]...", in either letter case, with
 * the keys of the map: "rfft f32 8x4096 axes=1 norm=ortho". A flag's key alone sets it. */
#ifndef PROTOCOL_SPEC_TEXT_H
#define PROTOCOL_SPEC_TEXT_H

#include <stdio.h>

#include "protocol/spec.h"

#define SPEC_TEXT_BYTES 1024

/* Reads and resolves a spec. */
int spec_parse(const char *text, struct spec *spec, struct layout *layout, struct fault *fault);

/* The same, but it leaves the spec unresolved, as a stream needs it. */
int spec_read_text(const char *text, struct spec *spec, struct fault *fault);

/* Writes a resolved spec so that spec_parse() reads it back. */
void spec_print(const struct spec *spec, FILE *stream);

#endif
