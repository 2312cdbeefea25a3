/* The public enums pass to the protocol's as they are. */
#include "client/include/fftd.h"
#include "protocol/spec.h"

#define SAME(theirs, ours) _Static_assert((int)(theirs) == (int)(ours), #theirs);
#define SAME_TRANSFORM(id, ...) SAME(FFTD_##id, TRANSFORM_##id)
#define SAME_DTYPE(id, ...) SAME(FFTD_##id, DTYPE_##id)
#define SAME_CHOICE(id, ...) SAME(FFTD_##id, id)

SAME(FFTD_MAX_RANK, SPEC_MAX_RANK)
SAME(FFTD_MAX_AXES, SPEC_MAX_AXES)
FOR_EACH_TRANSFORM(SAME_TRANSFORM)
FOR_EACH_DTYPE(SAME_DTYPE)
FOR_EACH_NORM(SAME_CHOICE)
FOR_EACH_ORTHOGONALIZE(SAME_CHOICE)
FOR_EACH_WINDOW(SAME_CHOICE)
FOR_EACH_MODE(SAME_CHOICE)
FOR_EACH_FORM(SAME_CHOICE)
FOR_EACH_REDUCE(SAME_CHOICE)
