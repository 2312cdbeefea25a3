#include "protocol/plain_map.h"

#define MOST_PAIRS 24

struct reading {
    const uint8_t *next, *end;
    msgpack_object_kv *pairs;
    size_t pairs_left;
};

static inline bool read_number(struct reading *reading, unsigned width, uint64_t *number)
{
    if ((size_t)(reading->end - reading->next) < width)
        return false;
    uint64_t value = 0;
    while (width-- > 0)
        value = value << 8 | *reading->next++;
    *number = value;
    return true;
}

static inline bool read_scalar(struct reading *reading, msgpack_object *value)
{
    if (reading->next == reading->end)
        return false;
    uint8_t tag = *reading->next++;
    if (tag >= 0xa0 && tag < 0xc0) {
        uint32_t size = tag & 0x1fU;
        if ((size_t)(reading->end - reading->next) < size)
            return false;
        value->type = MSGPACK_OBJECT_STR;
        value->via.str = (msgpack_object_str){ size, (const char *)reading->next };
        reading->next += size;
        return true;
    }
    if (tag == 0xc2 || tag == 0xc3) {
        value->type = MSGPACK_OBJECT_BOOLEAN;
        value->via.boolean = tag == 0xc3;
        return true;
    }
    value->type = MSGPACK_OBJECT_POSITIVE_INTEGER;
    value->via.u64 = tag;
    return tag < 0x80 || (tag >= 0xcc && tag <= 0xcf &&
                          read_number(reading, 1U << (tag - 0xcc), &value->via.u64));
}

static inline bool is_at_map(const struct reading *reading)
{
    return reading->next < reading->end && (*reading->next >> 4 == 8 || *reading->next == 0xde);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level uses up one of MOST_PAIRS */
static bool read_map(struct reading *reading, msgpack_object *map)
{
    uint8_t tag = *reading->next++;
    uint64_t count = tag & 0x0fU;
    if ((tag == 0xde && !read_number(reading, 2, &count)) || count > reading->pairs_left)
        return false;
    msgpack_object_kv *pairs = reading->pairs;
    reading->pairs += count;
    reading->pairs_left -= count;
    map->type = MSGPACK_OBJECT_MAP;
    map->via.map = (msgpack_object_map){ (uint32_t)count, pairs };
    for (uint64_t i = 0; i < count; i++)
        if (!read_scalar(reading, &pairs[i].key) ||
            !(is_at_map(reading) ? read_map(reading, &pairs[i].val)
                                 : read_scalar(reading, &pairs[i].val)))
            return false;
    return true;
}

bool plain_map_decode(const void *bytes, size_t length, msgpack_zone *zone, msgpack_object *map)
{
    struct reading reading = { bytes, (const uint8_t *)bytes + length,
                               msgpack_zone_malloc(zone, sizeof(msgpack_object_kv[MOST_PAIRS])),
                               MOST_PAIRS };
    return reading.pairs && is_at_map(&reading) && read_map(&reading, map) &&
           reading.next == reading.end;
}
