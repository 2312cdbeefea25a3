#include "protocol/plain_map.h"

#define MOST_PAIRS 24

/* The readers take the place of a value's tag, and give the place after the value or NULL. Passing
 * it by value keeps it in a register. */
struct reading {
    const uint8_t *end;
    msgpack_object_kv *pairs;
    size_t pairs_left;
};

static inline const uint8_t *read_number(const uint8_t *tag, const uint8_t *end, unsigned width,
                                         uint64_t *number)
{
    if ((size_t)(end - tag) <= width)
        return NULL;
    uint64_t value = 0;
    for (unsigned i = 1; i <= width; i++)
        value = value << 8 | tag[i];
    *number = value;
    return tag + 1 + width;
}

static inline const uint8_t *read_text(const uint8_t *tag, const uint8_t *end,
                                       msgpack_object *value)
{
    uint32_t size = *tag - 0xa0U;
    if (size > 0x1f || (size_t)(end - tag) <= size)
        return NULL;
    value->type = MSGPACK_OBJECT_STR;
    value->via.str = (msgpack_object_str){ size, (const char *)tag + 1 };
    return tag + 1 + size;
}

static inline const uint8_t *read_scalar(const uint8_t *tag, const uint8_t *end,
                                         msgpack_object *value)
{
    uint8_t kind = *tag;
    value->type = MSGPACK_OBJECT_POSITIVE_INTEGER;
    if (kind < 0x80) {
        value->via.u64 = kind;
        return tag + 1;
    }
    if (kind >= 0xcc && kind <= 0xcf)
        return read_number(tag, end, 1U << (kind - 0xcc), &value->via.u64);
    if (kind != 0xc2 && kind != 0xc3)
        return read_text(tag, end, value);
    value->type = MSGPACK_OBJECT_BOOLEAN;
    value->via.boolean = kind == 0xc3;
    return tag + 1;
}

static inline bool is_map(uint8_t tag)
{
    return tag >> 4 == 8 || tag == 0xde;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level uses up one of MOST_PAIRS */
static const uint8_t *read_map(const uint8_t *tag, struct reading *reading, msgpack_object *map)
{
    const uint8_t *end = reading->end;
    uint64_t count = *tag & 0x0fU;
    const uint8_t *next = *tag == 0xde ? read_number(tag, end, 2, &count) : tag + 1;
    if (count > reading->pairs_left)
        return NULL;
    msgpack_object_kv *pair = reading->pairs;
    reading->pairs += count;
    reading->pairs_left -= count;
    map->type = MSGPACK_OBJECT_MAP;
    map->via.map = (msgpack_object_map){ (uint32_t)count, pair };
    for (; next && count > 0; count--, pair++) {
        next = next < end ? read_text(next, end, &pair->key) : NULL;
        if (!next || next == end)
            return NULL;
        next = is_map(*next) ? read_map(next, reading, &pair->val)
                             : read_scalar(next, end, &pair->val);
    }
    return next;
}

bool plain_map_decode(const void *bytes, size_t length, msgpack_zone *zone, msgpack_object *map)
{
    const uint8_t *first = bytes;
    struct reading reading = { first + length,
                               msgpack_zone_malloc(zone, sizeof(msgpack_object_kv[MOST_PAIRS])),
                               MOST_PAIRS };
    return reading.pairs && length > 0 && is_map(*first) &&
           read_map(first, &reading, map) == reading.end;
}
