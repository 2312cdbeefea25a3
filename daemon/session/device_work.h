/* From what a request says of a transform, a copy or an expression on device arrays to its recipe.
 * Each gives a reference or NULL, and adds to the job's uses, after a failure too. */
#ifndef DAEMON_SESSION_DEVICE_WORK_H
#define DAEMON_SESSION_DEVICE_WORK_H

#include "daemon/session/array.h"
#include "daemon/session/device_array.h"

/* `arrays` gets its resident arrays. */
struct prepared *device_work_of_transform(const struct request *request, struct uses *uses,
                                          struct arrays *arrays, struct fault *fault);
struct prepared *device_work_of_copy(const struct request *request, struct uses *uses,
                                     struct fault *fault);
struct prepared *device_work_of_expression(const struct request *request,
                                           const struct expression_request *given,
                                           struct uses *uses, struct fault *fault);

#endif
