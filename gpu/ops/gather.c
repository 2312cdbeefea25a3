#include "gpu/ops/gather.h"

/* Appends a dimension, or merges it with the last one if the two are contiguous. */
static void add_dim(struct strided *strided, uint64_t size, int64_t stride)
{
    uint32_t last = strided->rank - 1;
    if (size == 1)
        return;
    if (strided->shape[last] > 1 && strided->strides[last] != stride * (int64_t)size)
        strided->shape[last = strided->rank++] = 1;
    strided->shape[last] *= size;
    strided->strides[last] = stride;
}

static void launch_either(const struct launch *launch, const struct view_part *part, char *dense,
                          bool scatters)
{
    const struct extent *extent = &part->extent;
    const struct view *view = part->view;
    uint32_t bytes = dtype_bytes(view->dtype);
    struct gather gather = { .dense = dense,
                             .base = part->base,
                             .scatters = scatters,
                             .element_bytes = bytes,
                             .first = extent->offset / bytes,
                             .count = extent_bytes(extent) / bytes,
                             .part = { .rank = 1, .shape = { 1 } },
                             .view = { .rank = 1, .shape = { 1 } } };
    if (gather.count == 0 || launch_has_failed(launch))
        return;
    for (uint32_t level = extent->rank; level-- > 0;)
        add_dim(&gather.part, extent->levels[level].count,
                (int64_t)(extent->levels[level].pitch / bytes));
    add_dim(&gather.part, extent->width / bytes, 1);
    for (uint32_t dim = 0; dim < view->rank; dim++)
        add_dim(&gather.view, view->shape[dim], view->strides[dim]);
    launch->backend->gather(launch->device, launch->queue, &gather);
}

void launch_gather(const struct launch *launch, const struct view_part *part, char *dense)
{
    launch_either(launch, part, dense, false);
}

void launch_scatter(const struct launch *launch, char *dense, const struct view_part *part)
{
    launch_either(launch, part, dense, true);
}
