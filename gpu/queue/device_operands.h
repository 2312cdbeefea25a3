/* A client's device array, and the views of such arrays that a job has. */
#ifndef GPU_QUEUE_DEVICE_OPERANDS_H
#define GPU_QUEUE_DEVICE_OPERANDS_H

#include "gpu/engine.h"
#include "gpu/stages/evaluation.h"

/* The loop's, but for `block` and `address`, which the worker sets in the job that clears it. */
struct device_memory {
    uint64_t bytes;
    unsigned worker;
    struct device_block *block;
    char *address;

    /* For its use as a filter. The version grows with each job that writes it, and with each new
     * view, so that a device knows when its spectrum is out of date. */
    struct resident *resident;
    uint64_t version;
    struct view filter_view;
};

struct device_operand {
    struct device_memory *memory; /* NULL: it is on the host, or there is none */
    struct view view;
    bool is_dense;
};

struct device_operands {
    struct device_operand input, output, filter;
    struct evaluation evaluation; /* of an expression */
};

/* Where its first element lies; NULL before its memory is allocated. */
static inline char *device_operand_address(const struct device_operand *operand)
{
    char *address = operand->memory->address;
    return address ? address + operand->view.offset * dtype_bytes(operand->view.dtype) : NULL;
}

#endif
