#include "client/library/calls/public_spec.h"

#include <string.h>

#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/cursor.h"
#include "protocol/spec_text.h"

/* Both structs have each key under its own name, so one copy serves both directions. */
#define COPY(member) to->member = from->member;
#define COPY_SCALAR(key, ...) COPY(key)
/* A public integer may be narrower, but holds any value that resolves. */
#define COPY_INTEGER(key, ...) to->key = (__typeof__(to->key))from->key;
#define COPY_PUBLIC(count) COPY(count)
#define COPY_PRIVATE(count)
#define COPY_LIST(key, kind, count, visibility, ...)                                               \
    _Static_assert(sizeof to->key == sizeof from->key, #key);                                      \
    memcpy(to->key, from->key, sizeof to->key);                                                    \
    COPY_##visibility(count)
#define COPY_KEYS()                                                                                \
    do {                                                                                           \
        FOR_EACH_SPEC_KEY(COPY_SCALAR, COPY_INTEGER, COPY_SCALAR, COPY, COPY_LIST)                 \
    } while (0)

static void from_public(struct spec *to, const struct fftd_spec *from)
{
    *to = (struct spec){ 0 };
    COPY_KEYS();
    for (uint32_t i = to->rank; i < SPEC_MAX_RANK; i++)
        to->shape[i] = 0;
}

static void to_public(struct fftd_spec *to, const struct spec *from)
{
    memset(to, 0, sizeof *to);
    to->size = sizeof *to;
    COPY_KEYS();
}

/* Ignoring them would transform the wrong axes for a caller who forgot the count. */
static int refuse_uncounted_axes(const struct fftd_spec *given)
{
    for (uint32_t i = given->axis_count; i < FFTD_MAX_AXES; i++) {
        const char *list = given->lengths[i] ? "lengths" : given->bins[i] ? "bins" : "first_bin";
        if (given->axes[i] ||
            (i > 0 && (given->lengths[i] || given->bins[i] || given->first_bin[i])))
            return fault_set(error_latest(), FAULT_INVALID, "axis_count: is %u, but %s[%u] is set",
                             given->axis_count, given->axes[i] ? "axes" : list, i);
    }
    return 0;
}

static int apply_arrays(struct spec *spec, struct arrays arrays)
{
    const fftd_array *filter = arrays.of[RESIDENT_FILTER], *window = arrays.of[RESIDENT_WINDOW];
    const fftd_array *tuning = arrays.of[RESIDENT_TUNING];
    if (tuning && !spec->tunings)
        spec->tunings = tuning->shape[0];
    if (window && spec->window != WINDOW_BOXCAR && spec->window != WINDOW_OWN)
        return fault_set(error_latest(), FAULT_INVALID, "weights: the spec names a window too");
    if (window)
        spec->window = WINDOW_OWN;
    if (!filter)
        return 0;
    /* An unknown transform is refused later, by its own name. */
    if (spec->transform < TRANSFORM_COUNT && !spec_has_filter(spec))
        return fault_set(error_latest(), FAULT_INVALID,
                         "filter: only convolve and correlate take one");
    if (!spec->filter_dtype)
        spec->filter_dtype = filter->dtype;
    if (!spec->filter_rank) {
        spec->filter_rank = filter->rank;
        memcpy(spec->filter_shape, filter->shape, sizeof spec->filter_shape);
    }
    return 0;
}

int public_spec_copy(const struct fftd_spec *theirs, struct spec *spec, struct arrays *arrays)
{
    struct fftd_spec given;
    if (sized_read(&given, sizeof given, theirs, "spec") || refuse_uncounted_axes(&given))
        return FAULT_INVALID;
    from_public(spec, &given);
    *arrays = (struct arrays){ { [RESIDENT_FILTER] = (fftd_array *)given.filter,
                                 [RESIDENT_WINDOW] = (fftd_array *)given.weights,
                                 [RESIDENT_TUNING] = (fftd_array *)given.tuning } };
    return apply_arrays(spec, *arrays);
}

int public_spec_read(const struct fftd_spec *theirs, struct spec *spec, struct layout *layout,
                     struct arrays *arrays)
{
    int code = public_spec_copy(theirs, spec, arrays);
    return code ? code : spec_resolve(spec, layout, error_latest());
}

/* Resolves the spec of a job, or that of a stream whose axis has size 0. */
static int resolve_either(struct spec *spec, struct layout *layout)
{
    struct spec stream = *spec;
    struct cursor cursor;
    struct advance nothing;
    struct fault unused;
    if (!cursor_open(&cursor, &stream, 0, &unused) &&
        !cursor_advance(&cursor, &(struct piece){ 0 }, &nothing, &unused))
        for (uint32_t dim = 0; dim < stream.rank; dim++)
            if (spec->shape[dim] == 0) {
                *spec = stream;
                spec->shape[dim] = 0;
                *layout = nothing.layout;
                return 0;
            }
    return spec_resolve(spec, layout, error_latest());
}

/* Whether the first `size` bytes of a resolved spec still describe the same job. */
static bool fits_in(const struct fftd_spec *whole, size_t size)
{
    struct fftd_spec cut = *whole;
    struct spec spec;
    struct layout layout;
    struct arrays none;
    if (size >= sizeof cut)
        return true;
    cut.size = size;
    if (public_spec_copy(&cut, &spec, &none) || resolve_either(&spec, &layout))
        return false;
    to_public(&cut, &spec);
    /* to_public() clears the padding. NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
    return memcmp(&cut, whole, sizeof cut) == 0;
}

int fftd_spec_parse(const char *text, struct fftd_spec *spec)
{
    struct spec parsed;
    struct layout layout;
    struct fftd_spec whole;
    if (text ? sized_check(spec, "spec") : error_null("text"))
        return FAULT_INVALID;
    if (spec_read_text(text, &parsed, error_latest()))
        return error_latest()->code;
    uint32_t filter_dtype = parsed.filter_dtype;
    if (resolve_either(&parsed, &layout))
        return error_latest()->code;
    to_public(&whole, &parsed);
    if (!fits_in(&whole, spec->size))
        return fault_set(error_latest(), FAULT_INVALID, "spec.size: %zu bytes cannot hold \"%s\"",
                         spec->size, text);
    /* Unless the text gives it, it is left to the filter that the caller will set. */
    whole.filter_dtype = filter_dtype;
    sized_write(spec, &whole, sizeof whole);
    return 0;
}

int fftd_spec_layout(const struct fftd_spec *spec, struct fftd_layout *layout)
{
    struct spec resolved;
    struct layout found;
    struct arrays arrays;
    if (sized_check(layout, "layout") || public_spec_copy(spec, &resolved, &arrays) ||
        resolve_either(&resolved, &found))
        return error_latest()->code;
    struct fftd_layout result = { .input_bytes = found.input_bytes,
                                  .output_bytes = found.output_bytes,
                                  .dtype = found.dtype,
                                  .rank = found.rank };
    memcpy(result.shape, found.shape, sizeof result.shape);
    sized_write(layout, &result, sizeof result);
    return 0;
}
