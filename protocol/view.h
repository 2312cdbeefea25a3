/* Some elements of a device array. */
#ifndef PROTOCOL_VIEW_H
#define PROTOCOL_VIEW_H

#include "protocol/spec.h"

/* The offset and the strides count elements. */
struct view {
    uint32_t dtype, rank;
    uint64_t offset;
    uint64_t shape[SPEC_MAX_RANK];
    int64_t strides[SPEC_MAX_RANK];
};

/* For a shape of at most SPEC_MAX_ELEMENTS. */
void view_set_dense_strides(struct view *view);

/* Refuses a view that reaches outside an array of so many elements. The rest need one that passed.
 */
int view_check(const struct view *view, uint64_t elements, struct fault *fault);

uint64_t view_elements(const struct view *view);
bool view_has_shape(const struct view *view, const uint64_t *shape, uint32_t rank);

/* The same elements in a shape that the view broadcasts to, with strides of 0 where they repeat. */
struct view view_broadcast(const struct view *view, const uint64_t *shape, uint32_t rank);

/* Whether its elements follow one another in C order. */
bool view_is_dense(const struct view *view);

/* Whether it has no element twice. It may deny that of a view whose dimensions interleave. */
bool view_is_distinct(const struct view *view);

/* For views of one array: whether they have the same elements in the same order, and whether the
 * spans from their lowest elements to their highest meet. */
bool views_are_same(const struct view *one, const struct view *other);
bool views_may_overlap(const struct view *one, const struct view *other);

struct shape_text {
    char text[SPEC_MAX_RANK * 21];
};
struct shape_text shape_text(const uint64_t *shape, uint32_t rank);

#endif
