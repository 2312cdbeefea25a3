#include "protocol/spec_codec.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#include "protocol/fields.h"
#include "protocol/macros.h"
#include "protocol/text.h"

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

/* The first three are required, and stand without their keys in the text form. */
#define REQUIRED_FIELDS 3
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
static const struct field_table table = { fields, COUNT_OF(fields) };

int spec_read_map(const msgpack_object *map, struct spec *spec, struct fault *fault)
{
    uint64_t present;
    *spec = (struct spec){ 0 };
    if (fields_read(table, map, spec, &present, fault))
        return fault->code;
    return fields_require(table, FIELD_BIT(REQUIRED_FIELDS) - 1, present, fault);
}

int spec_decode(const msgpack_object *map, struct spec *spec, struct layout *layout,
                struct fault *fault)
{
    return spec_read_map(map, spec, fault) ? fault->code : spec_resolve(spec, layout, fault);
}

void spec_encode(const struct spec *spec, struct writer *writer)
{
    writer_begin_map(writer, "spec");
    fields_write(table, spec, writer);
    writer_end(writer);
}

/* The text form becomes a map, so that both forms are checked by the same code. */
#define MAX_TEXT_BYTES 512
struct text_map {
    char text[MAX_TEXT_BYTES];
    msgpack_object_kv pairs[COUNT_OF(fields) + 1];
    msgpack_object entries[MAX_TEXT_BYTES / 2];
    uint32_t pair_count, entry_count;
};

static msgpack_object text_object(const char *text)
{
    return (msgpack_object){ .type = MSGPACK_OBJECT_STR,
                             .via.str = { (uint32_t)strlen(text), text } };
}

/* With a point, whatever locale the program has set. */
static msgpack_object real_object(const char *text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    double real = plain ? strtod_l(text, &end, plain) : 0;
    if (plain)
        freelocale(plain);
    if (!end || end == text || *end)
        return text_object(text);
    return (msgpack_object){ .type = MSGPACK_OBJECT_FLOAT64, .via.f64 = real };
}

static msgpack_object scalar_object(const char *text)
{
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return (msgpack_object){ .type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = *text == 't' };
    char *end;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (end == text || *end || errno)
        return real_object(text);
    return (msgpack_object){ .type = integer < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER
                                                 : MSGPACK_OBJECT_POSITIVE_INTEGER,
                             .via.i64 = integer };
}

static msgpack_object list_object(struct text_map *map, char *text)
{
    msgpack_object list = { .type = MSGPACK_OBJECT_ARRAY,
                            .via.array.ptr = map->entries + map->entry_count };
    while (text && map->entry_count < COUNT_OF(map->entries)) {
        map->entries[map->entry_count++] = scalar_object(strsep(&text, "x,"));
        list.via.array.size++;
    }
    return list;
}

static int add_word(struct text_map *map, char *word, struct fault *fault)
{
    const char *key = word;
    char *value = strchr(word, '=');
    if (value) {
        *value++ = '\0';
    } else if (map->pair_count < REQUIRED_FIELDS) {
        key = fields[map->pair_count].key;
        value = word;
    }
    const struct field *field = fields_find(table, key, strlen(key));
    if (!value && !(field && field->type == FIELD_BOOL))
        return fault_set(fault, FAULT_INVALID, "\"%s\": expected KEY=VALUE", word);
    bool is_list = field && (field->type == FIELD_SIZES || field->type == FIELD_AXES);
    map->pairs[map->pair_count++] = (msgpack_object_kv){
        .key = text_object(key),
        .val = is_list ? list_object(map, value) : scalar_object(value ? value : "true"),
    };
    return 0;
}

/* Lowers the case and drops spaces around '=' and ',', and around an 'x' between numbers. */
static void normalise(char *target, const char *text)
{
    size_t used = 0;
    for (; *text; text++) {
        if (*text != ' ' && *text != '\t') {
            target[used++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
            continue;
        }
        if (used == 0 || strchr(" \t=,xX", text[1]))
            continue;
        bool after_times = used > 1 && target[used - 1] == 'x' && target[used - 2] >= '0' &&
                           target[used - 2] <= '9';
        if (!after_times && !strchr("=,", target[used - 1]))
            target[used++] = ' ';
    }
    target[used] = '\0';
}

int spec_read_text(const char *text, struct spec *spec, struct fault *fault)
{
    struct text_map map = { 0 };
    if (strlen(text) >= sizeof map.text)
        return fault_set(fault, FAULT_INVALID, "spec: longer than %d bytes", MAX_TEXT_BYTES - 1);
    normalise(map.text, text);
    /* One pair more than there are fields is enough to show a repeated or unknown key. */
    for (char *rest = map.text; rest && *rest && map.pair_count < COUNT_OF(map.pairs);)
        if (add_word(&map, strsep(&rest, " "), fault))
            return fault->code;
    msgpack_object object = { .type = MSGPACK_OBJECT_MAP,
                              .via.map = { map.pair_count, map.pairs } };
    return spec_read_map(&object, spec, fault);
}

int spec_parse(const char *text, struct spec *spec, struct layout *layout, struct fault *fault)
{
    return spec_read_text(text, spec, fault) ? fault->code : spec_resolve(spec, layout, fault);
}
