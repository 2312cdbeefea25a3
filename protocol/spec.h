/* The job spec: what a job computes, and the shape of its result. A zero member is its default. */
#ifndef PROTOCOL_SPEC_H
#define PROTOCOL_SPEC_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol/choices.h"
#include "protocol/common/sizes.h"
#include "protocol/dtype.h"
#include "protocol/fault.h"
#include "protocol/packets.h"
#include "protocol/spec_keys.h"

/* Far above any memory, and far enough below 2^64 that sums of sizes cannot wrap. */
#define SPEC_MAX_ELEMENTS (UINT64_C(1) << 48)

#define SPEC_NAME_MEMBER(key, ...) uint32_t key;
#define SPEC_INTEGER_MEMBER(key, ...) uint64_t key;
#define SPEC_REAL_MEMBER(key, ...) double key;
#define SPEC_FLAG_MEMBER(key) bool key;
#define SPEC_SIZES_ENTRY uint64_t
#define SPEC_REALS_ENTRY double
#define SPEC_AXES_ENTRY int32_t
#define SPEC_LIST_MEMBER(key, kind, count, visibility, fewest, most, least)                        \
    SPEC_##kind##_ENTRY key[most];
#define SPEC_COUNT_MEMBER(key, kind, count, ...) uint32_t count;

/* A member for each key of spec_keys.h, the widest first. A list's count is 0 where it was not
 * given. */
struct spec {
    FOR_EACH_SPEC_KEY(SPEC_KEY_IGNORED, SPEC_INTEGER_MEMBER, SPEC_REAL_MEMBER, SPEC_KEY_IGNORED,
                      SPEC_LIST_MEMBER)
    FOR_EACH_SPEC_KEY(SPEC_NAME_MEMBER, SPEC_KEY_IGNORED, SPEC_KEY_IGNORED, SPEC_FLAG_MEMBER,
                      SPEC_COUNT_MEMBER)
};

struct layout {
    uint64_t input_bytes, output_bytes;
    uint32_t dtype, rank; /* of the output, as is the shape */
    uint64_t shape[SPEC_MAX_RANK];
    int32_t time_dim; /* the one that grows with a longer signal, or -1 */
};

/* Checks a spec that may hold any values, makes its axes non-negative and fills in its defaults.
 * Resolving a resolved spec changes nothing. */
int spec_resolve(struct spec *spec, struct layout *layout, struct fault *fault);

/* Replaces shape[0] of a resolved spec, which must not transform that axis as a whole. */
int spec_set_rows(struct spec *spec, uint64_t rows, struct layout *layout, struct fault *fault);

/* Refuses input and output at these addresses if they overlap, unless the job runs in place. */
int spec_check_overlap(const struct spec *spec, const struct layout *layout, uintptr_t input,
                       uintptr_t output, struct fault *fault);

/* Refuses an offset in a shared buffer at which samples cannot start, naming `field`. */
int spec_check_offset(const char *field, uint64_t offset, uint32_t dtype, struct fault *fault);

/* Where `axis` stands in a resolved spec's axes, or -1. */
int spec_axis_position(const struct spec *spec, uint32_t axis);

static inline bool spec_has_filter(const struct spec *spec)
{
    return transform_has(spec->transform, TAKES_FILTER);
}

static inline bool spec_is_real_to_real(const struct spec *spec)
{
    return transform_has(spec->transform, IS_REAL_TO_REAL);
}

static inline bool spec_reduces_rows(const struct spec *spec)
{
    return spec->reduce && !spec->frame;
}

/* Whether records of peaks take the place of the values. */
static inline bool spec_searches(const struct spec *spec)
{
    return spec->peak || spec->peaks;
}

static inline struct packets spec_packets(const struct spec *spec)
{
    return (struct packets){ spec->header, spec->packet };
}

/* Whether it is a linear filter along one axis that needs no more of the signal than a block. */
bool spec_is_running_filter(const struct spec *spec);

/* The samples that such a filter takes for each point of its result. */
static inline uint64_t spec_stride(const struct spec *spec)
{
    return larger(spec->decimate, 1) * larger(spec->average, 1);
}

/* Whether the axis at `position` has half a spectrum, on the side that `half` names: GIVES_HALF or
 * TAKES_HALF. */
static inline bool spec_halves(const struct spec *spec, enum transform_trait half,
                               uint32_t position)
{
    return transform_has(spec->transform, half) && position + 1 == spec->axis_count;
}

/* Whether the transform's values are real, before their form is taken. */
bool spec_gives_real(const struct spec *spec);

/* Whether they are complex afterwards. */
static inline bool spec_keeps_complex(const struct spec *spec)
{
    return spec->form == FORM_PLAIN && (spec->cross || !spec_gives_real(spec));
}

/* Adds the headers to the bytes of an input's samples, which must fill whole packets. */
int spec_add_headers(const char *field, struct packets packets, uint64_t *bytes,
                     struct fault *fault);

/* The bytes of an array, or FAULT_TOO_LARGE naming `field`. */
int spec_array_bytes(const char *field, uint32_t dtype, const uint64_t *shape, uint32_t rank,
                     uint64_t *bytes, struct fault *fault);

#endif
