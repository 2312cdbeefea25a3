/* The named values of the spec's keys, each in the order of its public enum. Code asks for a
 * value's traits, and never for its place in that order. */
#ifndef PROTOCOL_CHOICES_H
#define PROTOCOL_CHOICES_H

#include <stdbool.h>
#include <stdint.h>

enum transform_trait {
    IS_FORWARD = 1 << 0, /* from a signal to its spectrum */
    IS_INVERSE = 1 << 1,
    GIVES_HALF = 1 << 2, /* from real samples to half a spectrum, along the last listed axis */
    TAKES_HALF = 1 << 3, /* the reverse */
    TAKES_FILTER = 1 << 4,
    CONJUGATES_FILTER = 1 << 5,
    IS_REAL_TO_REAL = 1 << 6, /* a DCT or a DST */
    IS_SINE = 1 << 7,
};

enum norm_trait { DIVIDES_BY_WINDOW = 1 << 0 };
enum window_trait { TAKES_PARAMETER = 1 << 0 };
enum form_trait { IS_SQUARED = 1 << 0 };
enum reduce_trait { COMPARES = 1 << 0, GIVES_TWO_LAYERS = 1 << 1 };

/* X(ID, name, traits) */
/* clang-format off */
#define FOR_EACH_TRANSFORM(X)                                                                      \
    X(FFT,       "fft",       IS_FORWARD)                                                          \
    X(IFFT,      "ifft",      IS_INVERSE)                                                          \
    X(RFFT,      "rfft",      IS_FORWARD | GIVES_HALF)                                             \
    X(IRFFT,     "irfft",     IS_INVERSE | TAKES_HALF)                                             \
    X(CONVOLVE,  "convolve",  TAKES_FILTER)                                                        \
    X(CORRELATE, "correlate", TAKES_FILTER | CONJUGATES_FILTER)                                    \
    X(DCT,       "dct",       IS_FORWARD | IS_REAL_TO_REAL)                                        \
    X(IDCT,      "idct",      IS_INVERSE | IS_REAL_TO_REAL)                                        \
    X(DST,       "dst",       IS_FORWARD | IS_REAL_TO_REAL | IS_SINE)                              \
    X(IDST,      "idst",      IS_INVERSE | IS_REAL_TO_REAL | IS_SINE)

#define FOR_EACH_NORM(X)                                                                           \
    X(NORM_BACKWARD, "backward", 0)                                                                \
    X(NORM_ORTHO,    "ortho",    0)                                                                \
    X(NORM_FORWARD,  "forward",  0)                                                                \
    X(NORM_DENSITY,  "density",  DIVIDES_BY_WINDOW)                                                \
    X(NORM_SPECTRUM, "spectrum", DIVIDES_BY_WINDOW)

#define FOR_EACH_ORTHOGONALIZE(X)                                                                  \
    X(ORTHOGONALIZE_AUTO, "auto", 0)                                                               \
    X(ORTHOGONALIZE_YES,  "yes",  0)                                                               \
    X(ORTHOGONALIZE_NO,   "no",   0)

#define FOR_EACH_WINDOW(X)                                                                         \
    X(WINDOW_BOXCAR,         "boxcar",         0)                                                  \
    X(WINDOW_OWN,            "own",            0)                                                  \
    X(WINDOW_HANN,           "hann",           0)                                                  \
    X(WINDOW_HAMMING,        "hamming",        0)                                                  \
    X(WINDOW_BLACKMAN,       "blackman",       0)                                                  \
    X(WINDOW_BLACKMANHARRIS, "blackmanharris", 0)                                                  \
    X(WINDOW_NUTTALL,        "nuttall",        0)                                                  \
    X(WINDOW_FLATTOP,        "flattop",        0)                                                  \
    X(WINDOW_BARTLETT,       "bartlett",       0)                                                  \
    X(WINDOW_TUKEY,          "tukey",          TAKES_PARAMETER)                                    \
    X(WINDOW_KAISER,         "kaiser",         TAKES_PARAMETER)

#define FOR_EACH_MODE(X)                                                                           \
    X(MODE_FULL,     "full",     0)                                                                \
    X(MODE_SAME,     "same",     0)                                                                \
    X(MODE_VALID,    "valid",    0)                                                                \
    X(MODE_CIRCULAR, "circular", 0)

#define FOR_EACH_DOMAIN(X)                                                                         \
    X(DOMAIN_TIME,          "time",          0)                                                    \
    X(DOMAIN_SPECTRUM,      "spectrum",      0)                                                    \
    X(DOMAIN_HALF_SPECTRUM, "half_spectrum", 0)

#define FOR_EACH_FORM(X)                                                                           \
    X(FORM_PLAIN,     "plain",     0)                                                              \
    X(FORM_MAGNITUDE, "magnitude", 0)                                                              \
    X(FORM_POWER,     "power",     IS_SQUARED)                                                     \
    X(FORM_DB,        "db",        IS_SQUARED)

#define FOR_EACH_REDUCE(X)                                                                         \
    X(REDUCE_NONE,     "none",     0)                                                              \
    X(REDUCE_SUM,      "sum",      0)                                                              \
    X(REDUCE_MEAN,     "mean",     0)                                                              \
    X(REDUCE_MAX,      "max",      COMPARES)                                                       \
    X(REDUCE_MIN,      "min",      COMPARES)                                                       \
    X(REDUCE_MEAN_MAX, "mean_max", COMPARES | GIVES_TWO_LAYERS)
/* clang-format on */

#define TRANSFORM_ENUMERATOR(id, ...) TRANSFORM_##id,
#define CHOICE_ENUMERATOR(id, ...) id,
enum transform { TRANSFORM_NONE, FOR_EACH_TRANSFORM(TRANSFORM_ENUMERATOR) TRANSFORM_COUNT };
enum norm { FOR_EACH_NORM(CHOICE_ENUMERATOR) NORM_COUNT };
enum orthogonalize { FOR_EACH_ORTHOGONALIZE(CHOICE_ENUMERATOR) ORTHOGONALIZE_COUNT };
enum window { FOR_EACH_WINDOW(CHOICE_ENUMERATOR) WINDOW_COUNT };
enum mode { FOR_EACH_MODE(CHOICE_ENUMERATOR) MODE_COUNT };
enum domain { FOR_EACH_DOMAIN(CHOICE_ENUMERATOR) DOMAIN_COUNT };
enum form { FOR_EACH_FORM(CHOICE_ENUMERATOR) FORM_COUNT };
enum reduce { FOR_EACH_REDUCE(CHOICE_ENUMERATOR) REDUCE_COUNT };

extern const char *const transform_names[TRANSFORM_COUNT], *const norm_names[NORM_COUNT];
extern const char *const window_names[WINDOW_COUNT], *const mode_names[MODE_COUNT];
extern const char *const form_names[FORM_COUNT], *const reduce_names[REDUCE_COUNT];
extern const char *const orthogonalize_names[ORTHOGONALIZE_COUNT],
    *const domain_names[DOMAIN_COUNT];

/* Defines transform_has(value, traits) and its like: whether the value has any of these traits. A
 * value that is out of range has none. */
#define CHOICE_TRAITS(id, name, traits) (traits),
#define DEFINE_HAS(key, count, ...)                                                                \
    static inline bool key##_has(uint32_t value, enum key##_trait wanted)                          \
    {                                                                                              \
        static const uint16_t traits[count] = { __VA_ARGS__ };                                     \
        return value < (count) && (traits[value] & wanted);                                        \
    }
DEFINE_HAS(transform, TRANSFORM_COUNT, 0, FOR_EACH_TRANSFORM(CHOICE_TRAITS))
DEFINE_HAS(norm, NORM_COUNT, FOR_EACH_NORM(CHOICE_TRAITS))
DEFINE_HAS(window, WINDOW_COUNT, FOR_EACH_WINDOW(CHOICE_TRAITS))
DEFINE_HAS(form, FORM_COUNT, FOR_EACH_FORM(CHOICE_TRAITS))
DEFINE_HAS(reduce, REDUCE_COUNT, FOR_EACH_REDUCE(CHOICE_TRAITS))

#endif
