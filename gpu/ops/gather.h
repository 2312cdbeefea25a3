/* Queues copies between a dense array and a part of a view. */
#ifndef GPU_OPS_GATHER_H
#define GPU_OPS_GATHER_H

#include "gpu/chain/extent.h"
#include "gpu/ops/launch.h"
#include "protocol/view.h"

/* `base` is the view's first element, and the extent says where the part would lie if the view were
 * dense. */
struct view_part {
    const struct view *view;
    char *base;
    struct extent extent;
};

void launch_gather(const struct launch *launch, const struct view_part *part, char *dense);
void launch_scatter(const struct launch *launch, char *dense, const struct view_part *part);

#endif
