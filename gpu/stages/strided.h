/* Copies between a dense array and a view of a device array. */
#ifndef GPU_STAGES_STRIDED_H
#define GPU_STAGES_STRIDED_H

#include "gpu/stages/stage.h"

#define STRIDED_MOST_DIMS (STAGE_AXES + STAGE_BATCH_DIMS + 1)

/* Where the elements that count in C order lie. It has at least one dimension. */
struct strided {
    uint32_t rank;
    uint64_t shape[STRIDED_MOST_DIMS];
    int64_t strides[STRIDED_MOST_DIMS];
};

/* A GPU divides 32-bit numbers several times faster. */
STAGE_TRAIT uint64_t strided_quotient(uint64_t index, uint64_t size)
{
    return (index | size) >> 32 ? index / size : (uint32_t)index / (uint32_t)size;
}

STAGE_TRAIT int64_t strided_offset(const uint64_t *shape, const int64_t *strides, uint32_t rank,
                                   uint64_t index)
{
    int64_t offset = 0;
    for (uint32_t dim = rank - 1; dim > 0; dim--) {
        uint64_t rest = strided_quotient(index, shape[dim]);
        offset += (int64_t)(index - rest * shape[dim]) * strides[dim];
        index = rest;
    }
    return offset + (int64_t)index * strides[0];
}

/* Element i of `dense` is the view's number `first` + part(i), which lies at view(that number). */
struct gather {
    char *dense, *base;
    bool scatters; /* it goes from `dense` to the view */
    uint32_t element_bytes;
    uint64_t first, count;
    struct strided part, view;
};

struct __attribute__((aligned(16))) widest_element {
    uint64_t halves[2];
};

STAGE_TRAIT void gather_element(const struct gather *gather, uint64_t i)
{
    const struct strided *part = &gather->part, *view = &gather->view;
    uint64_t index =
        gather->first + (uint64_t)strided_offset(part->shape, part->strides, part->rank, i);
    char *dense = gather->dense + i * gather->element_bytes;
    char *apart = gather->base + strided_offset(view->shape, view->strides, view->rank, index) *
                                     gather->element_bytes;
    void *target = gather->scatters ? apart : dense;
    const void *source = gather->scatters ? dense : apart;
    if (gather->element_bytes == 1)
        *(uint8_t *)target = *(const uint8_t *)source;
    else if (gather->element_bytes == 2)
        *(uint16_t *)target = *(const uint16_t *)source;
    else if (gather->element_bytes == 4)
        *(uint32_t *)target = *(const uint32_t *)source;
    else if (gather->element_bytes == 8)
        *(uint64_t *)target = *(const uint64_t *)source;
    else
        *(struct widest_element *)target = *(const struct widest_element *)source;
}

#endif
