#include "client/library/calls/json.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/common/text.h"

struct json {
    FILE *stream;
    bool failed;
};

static void put(struct json *json, const char *text)
{
    json->failed |= fputs(text, json->stream) == EOF;
}

static void put_string(struct json *json, const char *text, size_t length)
{
    /* The copy has the same length, so each byte can be compared with what it was. */
    char *printable = malloc(length + 1);
    if (!printable) {
        json->failed = true;
        return;
    }
    text_copy_printable(printable, length + 1, text, length);
    put(json, "\"");
    for (size_t i = 0; i < length; i++) {
        char piece[sizeof "\\u0000"] = { printable[i] };
        if ((unsigned char)text[i] < ' ')
            snprintf(piece, sizeof piece, "\\u%04x", (unsigned char)text[i]);
        else if (text[i] == '"' || text[i] == '\\')
            snprintf(piece, sizeof piece, "\\%c", text[i]);
        put(json, piece);
    }
    put(json, "\"");
    free(printable);
}

static void put_real(struct json *json, double value)
{
    char text[32] = "null";
    for (int digits = DBL_DIG; isfinite(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    put(json, text);
}

static bool is_listed(msgpack_object_str key, const char *const *keys)
{
    for (; keys && *keys; keys++)
        if (text_equals(key.ptr, key.size, *keys))
            return true;
    return false;
}

static void put_value(struct json *json, const msgpack_object *value);

static void put_map(struct json *json, msgpack_object_map map, const char *const *left_out)
{
    const char *separator = "";
    put(json, "{");
    for (uint32_t i = 0; i < map.size; i++) {
        const msgpack_object *key = &map.ptr[i].key;
        if (key->type != MSGPACK_OBJECT_STR || is_listed(key->via.str, left_out))
            continue;
        put(json, separator);
        put_value(json, key);
        put(json, ":");
        put_value(json, &map.ptr[i].val);
        separator = ",";
    }
    put(json, "}");
}

/* The decoder refuses nesting past 32, which bounds the recursion. */
static void put_value(struct json *json, const msgpack_object *value)
{
    switch (value->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        put(json, value->via.boolean ? "true" : "false");
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        json->failed |= fprintf(json->stream, "%" PRIu64, value->via.u64) < 0;
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        json->failed |= fprintf(json->stream, "%" PRId64, value->via.i64) < 0;
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        put_real(json, value->via.f64);
        break;
    case MSGPACK_OBJECT_STR:
        put_string(json, value->via.str.ptr, value->via.str.size);
        break;
    case MSGPACK_OBJECT_ARRAY:
        put(json, "[");
        for (uint32_t i = 0; i < value->via.array.size; i++) {
            put(json, i > 0 ? "," : "");
            put_value(json, &value->via.array.ptr[i]);
        }
        put(json, "]");
        break;
    case MSGPACK_OBJECT_MAP:
        put_map(json, value->via.map, NULL);
        break;
    default:
        put(json, "null");
    }
}

char *json_from_map(const msgpack_object *map, const char *const *left_out)
{
    /* The caller's locale may write a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    locale_t callers = uselocale(plain);
    char *text = NULL;
    size_t length;
    struct json json = { .stream = open_memstream(&text, &length) };
    if (json.stream) {
        put_map(&json, map->via.map, left_out);
        if (fclose(json.stream) != 0 || json.failed) {
            free(text);
            text = NULL;
        }
    }
    uselocale(callers);
    freelocale(plain);
    return text;
}
