#include "protocol/spec_codec.h"

#include <errno.h>
#include <stdlib.h>

#include "protocol/fields.h"
#include "protocol/text.h"

static const char *const transform_names[TRANSFORM_COUNT] = { NULL, "fft", "ifft", "rfft",
                                                              "irfft" };
static const char *const norm_names[NORM_COUNT] = { "backward", "ortho", "forward" };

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
};
static const struct field_table table = { fields, COUNT_OF(fields) };

int spec_decode(const msgpack_object *map, struct spec *spec, struct layout *layout,
                struct fault *fault)
{
    uint64_t present;
    *spec = (struct spec){ 0 };
    if (fields_read(table, FIELDS_ALL, map, spec, &present, fault) ||
        fields_require(table, FIELD_BIT(REQUIRED_FIELDS) - 1, present, fault))
        return fault->code;
    return spec_resolve(spec, layout, fault);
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

static msgpack_object scalar_object(const char *text)
{
    char *end;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (end == text || *end || errno)
        return text_object(text);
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
    } else {
        return fault_set(fault, FAULT_INVALID, "\"%s\": expected KEY=VALUE", word);
    }
    const struct field *field = fields_find(table, key, strlen(key));
    bool is_list = field && (field->type == FIELD_SIZES || field->type == FIELD_AXES);
    map->pairs[map->pair_count++] = (msgpack_object_kv){
        .key = text_object(key),
        .val = is_list ? list_object(map, value) : scalar_object(value),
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

int spec_parse(const char *text, struct spec *spec, struct layout *layout, struct fault *fault)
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
    return spec_decode(&object, spec, layout, fault);
}
