#include "protocol/spec_codec.h"

#include "protocol/common/macros.h"

static const char *const transform_names[TRANSFORM_COUNT] = { NULL,       "fft",   "ifft",
                                                              "rfft",     "irfft", "convolve",
                                                              "correlate" };
static const char *const norm_names[NORM_COUNT] = { "backward", "ortho", "forward", "density",
                                                    "spectrum" };
static const char *const window_names[WINDOW_COUNT] = { "boxcar",  "own",      "hann",
                                                        "hamming", "blackman", "blackmanharris",
                                                        "nuttall", "flattop",  "bartlett",
                                                        "tukey",   "kaiser" };
static const char *const mode_names[MODE_COUNT] = { "full", "same", "valid", "circular" };
static const char *const form_names[FORM_COUNT] = { "plain", "magnitude", "power", "db" };
static const char *const reduce_names[REDUCE_COUNT] = { "none", "sum", "mean",
                                                        "max",  "min", "mean_max" };

#define SCALAR(member, kind, smallest)                                                             \
    {                                                                                              \
        .key = #member, .type = (kind), .offset = offsetof(struct spec, member),                   \
        .least = (smallest)                                                                        \
    }
#define NAME(member, list)                                                                         \
    {                                                                                              \
        .key = #member, .type = FIELD_NAME, .offset = offsetof(struct spec, member),               \
        .names = (list), .capacity = COUNT_OF(list)                                                \
    }
#define LIST(member, kind, counter, most, smallest)                                                \
    {                                                                                              \
        .key = #member, .type = (kind), .offset = offsetof(struct spec, member),                   \
        .count_offset = offsetof(struct spec, counter), .capacity = (most), .least = (smallest)    \
    }

static const struct field fields[] = {
    NAME(transform, transform_names),
    NAME(dtype, dtype_names),
    LIST(shape, FIELD_SIZES, rank, SPEC_MAX_RANK, 0),
    LIST(axes, FIELD_AXES, axis_count, SPEC_MAX_AXES, 0),
    LIST(lengths, FIELD_SIZES, length_count, SPEC_MAX_AXES, 1),
    NAME(norm, norm_names),
    SCALAR(offset, FIELD_REAL, 0),
    SCALAR(gain, FIELD_REAL, 1),
    SCALAR(frame, FIELD_U64, 1),
    SCALAR(hop, FIELD_U64, 1),
    SCALAR(taps, FIELD_U64, 1),
    LIST(pad, FIELD_SIZES, pad_count, 2, 0),
    SCALAR(remove_mean, FIELD_BOOL, 0),
    NAME(window, window_names),
    SCALAR(window_parameter, FIELD_REAL, 0),
    SCALAR(ifftshift, FIELD_BOOL, 0),
    LIST(filter_shape, FIELD_SIZES, filter_rank, SPEC_MAX_AXES + 1, 1),
    NAME(filter_dtype, dtype_names),
    NAME(mode, mode_names),
    SCALAR(whiten, FIELD_BOOL, 0),
    NAME(form, form_names),
    NAME(reduce, reduce_names),
    SCALAR(group, FIELD_U64, 0),
    SCALAR(scale, FIELD_REAL, 1),
    SCALAR(one_sided, FIELD_BOOL, 0),
    SCALAR(fftshift, FIELD_BOOL, 0),
    LIST(first_bin, FIELD_SIZES, first_bin_count, SPEC_MAX_AXES, 0),
    LIST(bins, FIELD_SIZES, bin_count, SPEC_MAX_AXES, 0),
    SCALAR(peak, FIELD_BOOL, 0),
};
const struct field_table spec_fields = { fields, COUNT_OF(fields) };

int spec_read_map(const msgpack_object *map, struct spec *spec, struct fault *fault)
{
    uint64_t present;
    *spec = (struct spec){ 0 };
    if (fields_read(spec_fields, map, spec, &present, fault))
        return fault->code;
    return fields_require(spec_fields, FIELD_BIT(SPEC_REQUIRED_FIELDS) - 1, present, fault);
}

int spec_decode(const msgpack_object *map, struct spec *spec, struct layout *layout,
                struct fault *fault)
{
    return spec_read_map(map, spec, fault) ? fault->code : spec_resolve(spec, layout, fault);
}

void spec_encode(const struct spec *spec, struct writer *writer)
{
    writer_begin_map(writer, "spec");
    fields_write(spec_fields, spec, writer);
    writer_end(writer);
}
