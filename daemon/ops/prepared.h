/* A spec that was checked and compiled, for jobs to share. */
#ifndef DAEMON_OPS_PREPARED_H
#define DAEMON_OPS_PREPARED_H

#include "gpu/engine.h"

struct prepared {
    uint64_t references;
    struct spec spec;
    struct layout layout;
    struct recipe recipe, batch;
};

/* Each gives one reference, or NULL. The spec is resolved. */
struct prepared *prepared_create(const struct engine *engine, const struct spec *spec,
                                 const struct layout *layout, struct fault *fault);
struct prepared *prepared_for_piece(const struct engine *engine, const struct prepared *stream,
                                    uint64_t count, const struct advance *advance,
                                    struct fault *fault);

struct prepared *prepared_hold(struct prepared *prepared);
void prepared_release(struct prepared *prepared); /* accepts NULL */

#endif
