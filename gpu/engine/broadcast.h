/* From an expression's arrays to the dimensions that a pass goes through. */
#ifndef GPU_ENGINE_BROADCAST_H
#define GPU_ENGINE_BROADCAST_H

#include "gpu/queue/device_operands.h"

/* Fills in all that holds for the whole job. FAULT_INVALID if the shapes do not go together. */
int broadcast(const struct expression_order *order, struct evaluation *evaluation,
              struct fault *fault);

#endif
