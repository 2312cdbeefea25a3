/* The value type of the `plan` key. */
#include <stdlib.h>

#include "config/values.h"
#include "protocol/frame.h"
#include "protocol/spec_codec.h"

/* The transform, dtype and shape stand without their keys. */
#define BARE_FIELDS 3

static int parse_plan(const struct key *key, const char *text, struct settings *settings,
                      struct fault *fault)
{
    (void)key;
    struct spec spec;
    struct layout layout;
    if (spec_parse(text, &spec, &layout, fault))
        return fault->code;
    struct spec *plans = reallocarray(settings->plans, settings->plan_count + 1, sizeof *plans);
    if (!plans)
        return fault_no_memory(fault);
    plans[settings->plan_count++] = spec;
    settings->plans = plans;
    return 0;
}

static void print_field(msgpack_object value, const char *separator, FILE *stream)
{
    if (value.type == MSGPACK_OBJECT_STR) {
        fwrite(value.via.str.ptr, 1, value.via.str.size, stream);
    } else if (value.type == MSGPACK_OBJECT_ARRAY) {
        for (uint32_t i = 0; i < value.via.array.size; i++) {
            fputs(i ? separator : "", stream);
            msgpack_object_print(stream, value.via.array.ptr[i]);
        }
    } else if (value.type == MSGPACK_OBJECT_FLOAT64) {
        fprintf(stream, "%.17g", value.via.f64);
    } else {
        msgpack_object_print(stream, value);
    }
}

static void print_fields(const msgpack_object_map *map, FILE *stream)
{
    for (uint32_t i = 0; i < map->size; i++) {
        fputc(' ', stream);
        if (i >= BARE_FIELDS) {
            print_field(map->ptr[i].key, "", stream);
            fputc('=', stream);
        }
        print_field(map->ptr[i].val, i < BARE_FIELDS ? "x" : ",", stream);
    }
}

/* Goes through the wire form, which has every field that a spec can have. */
static void print_spec(const struct spec *spec, FILE *stream)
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
        fputs(" (out of memory)", stream);
    msgpack_zone_free(zone);
    writer_release(&writer);
}

static void print_plans(const struct key *key, const struct settings *settings, FILE *stream)
{
    for (size_t i = 0; i < settings->plan_count; i++) {
        fprintf(stream, "%s =", key->name);
        print_spec(&settings->plans[i], stream);
        fputc('\n', stream);
    }
}

static void release_plans(const struct key *key, struct settings *settings)
{
    (void)key;
    free(settings->plans);
}

const struct value_type value_plans = { "SPEC", .repeatable = true, .parse = parse_plan,
                                        .print = print_plans, .release = release_plans };
