#include "protocol/spec_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/common/macros.h"
#include "protocol/common/text.h"
#include "protocol/frame.h"
#include "protocol/spec_codec.h"

/* The text form becomes a map, so that both forms are checked by the same code. */
struct text_map {
    char text[SPEC_TEXT_BYTES];
    msgpack_object_kv pairs[FIELDS_MOST + 1];
    msgpack_object entries[SPEC_TEXT_BYTES / 2];
    uint32_t pair_count, entry_count;
};

static msgpack_object text_object(const char *text)
{
    return (msgpack_object){ .type = MSGPACK_OBJECT_STR,
                             .via.str = { (uint32_t)strlen(text), text } };
}

static msgpack_object real_object(const char *text)
{
    char *end;
    double real = text_read_real(text, &end);
    if (end == text || *end)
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
    } else if (map->pair_count < SPEC_REQUIRED_KEYS) {
        key = spec_fields.fields[map->pair_count].key;
        value = word;
    }
    const struct field *field = fields_find(spec_fields, key, strlen(key));
    if (!value && !(field && field->type == FIELD_BOOL))
        return fault_set(fault, FAULT_INVALID, "\"%s\": expected KEY=VALUE", word);
    bool is_list = field && field_has_entries(field);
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
        return fault_set(fault, FAULT_INVALID, "spec: longer than %d bytes", SPEC_TEXT_BYTES - 1);
    normalise(map.text, text);
    /* One pair more than there are fields is enough to show a repeated or unknown key. */
    for (char *rest = map.text; rest && *rest && map.pair_count <= spec_fields.count;)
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

static void print_scalar(msgpack_object value, FILE *stream)
{
    if (value.type == MSGPACK_OBJECT_STR)
        fwrite(value.via.str.ptr, 1, value.via.str.size, stream);
    else if (value.type == MSGPACK_OBJECT_FLOAT64)
        fprintf(stream, "%.17g", value.via.f64);
    else
        msgpack_object_print(stream, value);
}

static void print_field(msgpack_object value, const char *separator, FILE *stream)
{
    if (value.type != MSGPACK_OBJECT_ARRAY) {
        print_scalar(value, stream);
        return;
    }
    for (uint32_t i = 0; i < value.via.array.size; i++) {
        fputs(i ? separator : "", stream);
        print_scalar(value.via.array.ptr[i], stream);
    }
}

static void print_fields(const msgpack_object_map *map, FILE *stream)
{
    for (uint32_t i = 0; i < map->size; i++) {
        fputs(i ? " " : "", stream);
        if (i >= SPEC_REQUIRED_KEYS) {
            print_field(map->ptr[i].key, "", stream);
            fputc('=', stream);
        }
        print_field(map->ptr[i].val, i < SPEC_REQUIRED_KEYS ? "x" : ",", stream);
    }
}

/* Goes through the wire form, which has every field that a spec can have. */
void spec_print(const struct spec *spec, FILE *stream)
{
    struct writer writer = { 0 };
    struct frame frame;
    struct fault fault;
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    writer_begin_frame(&writer, NULL);
    spec_encode(spec, &writer);
    if (writer_end_frame(&writer) && zone &&
        !frame_decode(writer.data + FRAME_PREFIX_BYTES, writer.size - FRAME_PREFIX_BYTES, zone,
                      &frame, &fault))
        print_fields(&frame_find(&frame.map, "spec")->via.map, stream);
    else
        fputs("(out of memory)", stream);
    msgpack_zone_free(zone);
    writer_release(&writer);
}
