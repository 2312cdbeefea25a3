#include "protocol/frame.h"

#include "protocol/common/text.h"

int frame_map_length(const void *prefix, size_t *length, struct fault *fault)
{
    const uint8_t *bytes = prefix;
    *length = bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
    if (*length == 0 || *length > FRAME_MAX_MAP_BYTES)
        return fault_set(fault, FAULT_PROTOCOL, "frame: a map of %zu bytes is outside 1 to %d",
                         *length, FRAME_MAX_MAP_BYTES);
    return 0;
}

/* How a msgpack value with a tag from 0xc0 to 0xdf continues. */
struct tag_rule {
    uint8_t count_bytes;     /* width of the count after the tag */
    uint8_t fixed_bytes;     /* further bytes, whatever the count */
    uint8_t values_per_unit; /* 0: the count is of bytes */
};

static const struct tag_rule tag_rules[32] = {
    [0x04] = { 1, 0, 0 }, [0x05] = { 2, 0, 0 }, [0x06] = { 4, 0, 0 }, /* bin */
    [0x07] = { 1, 1, 0 }, [0x08] = { 2, 1, 0 }, [0x09] = { 4, 1, 0 }, /* ext */
    [0x0a] = { 0, 4, 0 }, [0x0b] = { 0, 8, 0 },                       /* float */
    [0x0c] = { 0, 1, 0 }, [0x0d] = { 0, 2, 0 }, [0x0e] = { 0, 4, 0 }, /* unsigned */
    [0x0f] = { 0, 8, 0 }, [0x10] = { 0, 1, 0 }, [0x11] = { 0, 2, 0 }, /* signed */
    [0x12] = { 0, 4, 0 }, [0x13] = { 0, 8, 0 }, [0x14] = { 0, 2, 0 }, /* fixext */
    [0x15] = { 0, 3, 0 }, [0x16] = { 0, 5, 0 }, [0x17] = { 0, 9, 0 }, [0x18] = { 0, 17, 0 },
    [0x19] = { 1, 0, 0 }, [0x1a] = { 2, 0, 0 }, [0x1b] = { 4, 0, 0 }, /* str */
    [0x1c] = { 2, 0, 1 }, [0x1d] = { 4, 0, 1 },                       /* array */
    [0x1e] = { 2, 0, 2 }, [0x1f] = { 4, 0, 2 },                       /* map */
};

/* msgpack-c allocates from the counts that a value claims, so they are checked before it looks. */
static bool holds_one_value(const uint8_t *bytes, size_t length)
{
    uint64_t at = 0, values_due = 1;
    while (values_due > 0) {
        if (at + values_due > length)
            return false;
        uint8_t tag = bytes[at++];
        values_due--;
        if (tag < 0x80 || tag >= 0xe0)
            continue;
        if (tag < 0xa0) {
            values_due += (uint64_t)(tag & 0x0f) * (tag < 0x90 ? 2 : 1);
        } else if (tag < 0xc0) {
            at += tag & 0x1f;
        } else {
            struct tag_rule rule = tag_rules[tag & 0x1f];
            if (at + rule.count_bytes > length)
                return false;
            uint64_t count = 0;
            for (int i = 0; i < rule.count_bytes; i++)
                count = count << 8 | bytes[at++];
            values_due += count * rule.values_per_unit;
            at += rule.fixed_bytes + (rule.values_per_unit ? 0 : count);
        }
    }
    return at == length;
}

static inline bool is_key(const msgpack_object *key, const char *name)
{
    return key->type == MSGPACK_OBJECT_STR &&
           text_equals(key->via.str.ptr, key->via.str.size, name);
}

static int read_shared_keys(struct frame *frame, struct fault *fault)
{
    bool has_bytes = false;
    for (uint32_t i = 0; i < frame->map.via.map.size; i++) {
        const msgpack_object_kv *pair = &frame->map.via.map.ptr[i];
        bool is_unsigned = pair->val.type == MSGPACK_OBJECT_POSITIVE_INTEGER;
        if (is_key(&pair->key, "id") && is_unsigned && !frame->has_id) {
            frame->has_id = true;
            frame->id = pair->val.via.u64;
        } else if (is_key(&pair->key, "more") && pair->val.type == MSGPACK_OBJECT_BOOLEAN) {
            frame->more = pair->val.via.boolean;
        } else if (is_key(&pair->key, "bytes")) {
            if (!is_unsigned || (has_bytes && frame->bytes != pair->val.via.u64))
                return fault_set(fault, FAULT_PROTOCOL, "bytes: must be one unsigned integer");
            has_bytes = true;
            frame->bytes = pair->val.via.u64;
        }
    }
    return 0;
}

int frame_decode(const void *bytes, size_t length, msgpack_zone *zone, struct frame *frame,
                 struct fault *fault)
{
    *frame = (struct frame){ 0 };
    msgpack_zone_clear(zone);
    if (!holds_one_value(bytes, length))
        return fault_set(fault, FAULT_PROTOCOL, "frame: its %zu bytes are not one msgpack map",
                         length);
    size_t offset = 0;
    msgpack_unpack_return result = msgpack_unpack(bytes, length, &offset, zone, &frame->map);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        return fault_set(fault, FAULT_PROTOCOL, "frame: nested deeper than 32, or out of memory");
    if (result != MSGPACK_UNPACK_SUCCESS || frame->map.type != MSGPACK_OBJECT_MAP)
        return fault_set(fault, FAULT_PROTOCOL, "frame: not a msgpack map");
    return read_shared_keys(frame, fault);
}

const msgpack_object *frame_find(const msgpack_object *map, const char *key)
{
    if (!map || map->type != MSGPACK_OBJECT_MAP)
        return NULL;
    for (uint32_t i = 0; i < map->via.map.size; i++)
        if (is_key(&map->via.map.ptr[i].key, key))
            return &map->via.map.ptr[i].val;
    return NULL;
}

const uint64_t *frame_find_number(const msgpack_object *map, const char *key)
{
    const msgpack_object *value = frame_find(map, key);
    return value && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? &value->via.u64 : NULL;
}

uint64_t frame_find_u64(const msgpack_object *map, const char *key)
{
    const uint64_t *number = frame_find_number(map, key);
    return number ? *number : 0;
}

static msgpack_object_str find_text(const msgpack_object *map, const char *key)
{
    const msgpack_object *value = frame_find(map, key);
    if (value && value->type == MSGPACK_OBJECT_STR && value->via.str.size > 0)
        return value->via.str;
    return (msgpack_object_str){ .ptr = "" };
}

int frame_error(const struct frame *frame, struct fault *fault)
{
    const msgpack_object *error = frame_find(&frame->map, "error");
    if (!error)
        return 0;
    msgpack_object_str code = find_text(error, "code"), message = find_text(error, "message");
    return fault_set(fault, fault_from_name(code.ptr, code.size), "%.*s", (int)message.size,
                     message.ptr);
}
