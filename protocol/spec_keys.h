/* The spec's keys. This table gives struct spec, the map on the wire, the text form, the range
 * checks of names and counts, the copy to and from struct fftd_spec, and the list that the manual
 * is tested against. A key has the same name in all of them, and is written in this order.
 *
 *   NAME(key, names, least)   One of `names`, kept as its index. 1 for `least` makes it required.
 *   INTEGER(key, least)       `least` is the smallest value that may be written out.
 *   REAL(key, is_nonzero)     Whether 0 is refused when it is written out.
 *   FLAG(key)
 *   LIST(key, SIZES, AXES or REALS, its count, PUBLIC or PRIVATE, fewest entries, most, least
 * entry) struct fftd_spec lacks a PRIVATE count: 0 is an entry's default. */
#ifndef PROTOCOL_SPEC_KEYS_H
#define PROTOCOL_SPEC_KEYS_H

#define SPEC_MAX_RANK 8
#define SPEC_MAX_AXES 3
#define SPEC_MAX_TYPE 4
#define SPEC_MAX_LEVELS 16
#define SPEC_MAX_PEAKS 256

/* So many keys come first and are required. The text form gives them without their names. */
#define SPEC_REQUIRED_KEYS 3

/* clang-format off */
#define FOR_EACH_SPEC_KEY(NAME, INTEGER, REAL, FLAG, LIST)                                         \
    NAME(transform, transform_names, 1)                                                            \
    NAME(dtype, dtype_names, 1)                                                                    \
    LIST(shape, SIZES, rank, PUBLIC, 1, SPEC_MAX_RANK, 0)                                          \
    LIST(axes, AXES, axis_count, PUBLIC, 0, SPEC_MAX_AXES, 0)                                      \
    LIST(lengths, SIZES, length_count, PRIVATE, 0, SPEC_MAX_AXES, 1)                               \
    NAME(norm, norm_names, 0)                                                                      \
    INTEGER(channel_axis, 0)                                                                       \
    FLAG(keep_grid)                                                                                \
    /* A DCT or a DST */                                                                           \
    INTEGER(type, 1)                                                                               \
    NAME(orthogonalize, orthogonalize_names, 0)                                                    \
    /* Before the transform */                                                                     \
    INTEGER(packet, 1)                                                                             \
    INTEGER(header, 0)                                                                             \
    FLAG(msb_first)                                                                                \
    LIST(levels, REALS, level_count, PUBLIC, 0, SPEC_MAX_LEVELS, 0)                                \
    REAL(offset, false)                                                                            \
    REAL(gain, true)                                                                               \
    INTEGER(frame, 1)                                                                              \
    INTEGER(hop, 1)                                                                                \
    INTEGER(taps, 1)                                                                               \
    LIST(pad, SIZES, pad_count, PRIVATE, 0, 2, 0)                                                  \
    FLAG(remove_mean)                                                                              \
    INTEGER(tunings, 1)                                                                            \
    NAME(window, window_names, 0)                                                                  \
    REAL(window_parameter, false)                                                                  \
    FLAG(ifftshift)                                                                                \
    FLAG(correct_phase)                                                                            \
    /* The filter */                                                                               \
    LIST(filter_shape, SIZES, filter_rank, PUBLIC, 0, SPEC_MAX_AXES + 1, 1)                        \
    NAME(filter_dtype, dtype_names, 0)                                                             \
    NAME(filter_domain, domain_names, 0)                                                           \
    FLAG(paired)                                                                                   \
    NAME(mode, mode_names, 0)                                                                      \
    FLAG(whiten)                                                                                   \
    INTEGER(block, 1)                                                                              \
    INTEGER(decimate, 1)                                                                           \
    /* After the transform */                                                                      \
    INTEGER(overlap_add, 1)                                                                        \
    FLAG(cross)                                                                                    \
    NAME(form, form_names, 0)                                                                      \
    NAME(reduce, reduce_names, 0)                                                                  \
    INTEGER(group, 0)                                                                              \
    REAL(scale, true)                                                                              \
    FLAG(one_sided)                                                                                \
    FLAG(fftshift)                                                                                 \
    LIST(first_bin, SIZES, first_bin_count, PRIVATE, 0, SPEC_MAX_AXES, 0)                          \
    LIST(bins, SIZES, bin_count, PRIVATE, 0, SPEC_MAX_AXES, 0)                                     \
    INTEGER(average, 1)                                                                            \
    FLAG(peak)                                                                                     \
    INTEGER(peaks, 1)                                                                              \
    REAL(threshold, false)                                                                         \
    FLAG(across_bank)
/* clang-format on */

/* For the kinds of key that one use of the table passes over. */
#define SPEC_KEY_IGNORED(...)

#endif
