#include "protocol/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "protocol/common/sizes.h"

void view_set_dense_strides(struct view *view)
{
    uint64_t stride = 1;
    for (uint32_t dim = view->rank; dim-- > 0;) {
        view->strides[dim] = (int64_t)stride;
        stride = saturated_product(stride, view->shape[dim]);
    }
}

uint64_t view_elements(const struct view *view)
{
    uint64_t elements = 1;
    for (uint32_t dim = 0; dim < view->rank; dim++)
        elements *= view->shape[dim];
    return elements;
}

bool view_has_shape(const struct view *view, const uint64_t *shape, uint32_t rank)
{
    return view->rank == rank && memcmp(view->shape, shape, rank * sizeof *shape) == 0;
}

struct view view_broadcast(const struct view *view, const uint64_t *shape, uint32_t rank)
{
    struct view result = { .dtype = view->dtype, .rank = rank, .offset = view->offset };
    memcpy(result.shape, shape, rank * sizeof *shape);
    /* Shapes are aligned at their ends. */
    for (uint32_t from_end = 1; from_end <= rank && from_end <= view->rank; from_end++)
        if (view->shape[view->rank - from_end] > 1)
            result.strides[rank - from_end] = view->strides[view->rank - from_end];
    return result;
}

static uint64_t magnitude(int64_t stride)
{
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

static uint64_t dim_reach(const struct view *view, uint32_t dim)
{
    return smaller(saturated_product(excess(view->shape[dim], 1), magnitude(view->strides[dim])),
                   SPEC_MAX_ELEMENTS);
}

/* How far it goes from its first element, downwards or upwards. */
static uint64_t reach(const struct view *view, bool is_downwards)
{
    uint64_t sum = 0;
    for (uint32_t dim = 0; dim < view->rank; dim++)
        sum += (view->strides[dim] < 0) == is_downwards ? dim_reach(view, dim) : 0;
    return sum;
}

int view_check(const struct view *view, uint64_t elements, struct fault *fault)
{
    uint64_t bytes;
    if (spec_array_bytes("shape", view->dtype, view->shape, view->rank, &bytes, fault))
        return fault->code;
    if (bytes == 0 || (view->offset < elements && reach(view, true) <= view->offset &&
                       reach(view, false) < elements - view->offset))
        return 0;
    return fault_set(fault, FAULT_INVALID, "the view reaches outside its array of %" PRIu64,
                     elements);
}

/* Without its dimensions of size 1, whose strides mean nothing. */
static struct view squeezed(const struct view *view)
{
    struct view result = { .offset = view->offset };
    for (uint32_t dim = 0; dim < view->rank; dim++) {
        if (view->shape[dim] == 1)
            continue;
        result.shape[result.rank] = view->shape[dim];
        result.strides[result.rank++] = view->strides[dim];
    }
    return result;
}

bool views_are_same(const struct view *one, const struct view *other)
{
    const struct view left = squeezed(one), right = squeezed(other);
    return memcmp(&left, &right, sizeof left) == 0;
}

bool view_is_dense(const struct view *view)
{
    struct view dense = *view;
    view_set_dense_strides(&dense);
    return view_elements(view) == 0 || views_are_same(view, &dense);
}

/* Each stride must step over all that the smaller ones reach. */
bool view_is_distinct(const struct view *view)
{
    for (uint32_t dim = 0; dim < view->rank && view_elements(view); dim++) {
        uint64_t step = magnitude(view->strides[dim]), inner = 0;
        for (uint32_t other = 0; other < view->rank; other++)
            if (other != dim && magnitude(view->strides[other]) <= step)
                inner += dim_reach(view, other);
        if (view->shape[dim] > 1 && step <= inner)
            return false;
    }
    return true;
}

bool views_may_overlap(const struct view *one, const struct view *other)
{
    return view_elements(one) && view_elements(other) &&
           one->offset - reach(one, true) <= other->offset + reach(other, false) &&
           other->offset - reach(other, true) <= one->offset + reach(one, false);
}

struct shape_text shape_text(const uint64_t *shape, uint32_t rank)
{
    struct shape_text result = { "" };
    for (size_t dim = 0, used = 0; dim < rank; dim++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRIu64,
                                 dim ? "x" : "", shape[dim]);
    return result;
}
