#include "protocol/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "protocol/common/text.h"

#define MAX_QUOTED_BYTES 40

static int quoted_length(msgpack_object_str text)
{
    return text.size < MAX_QUOTED_BYTES ? (int)text.size : MAX_QUOTED_BYTES;
}

static int wrong_type(const struct field *field, const char *wanted, struct fault *fault)
{
    return fault_set(fault, FAULT_INVALID, "%s: must be %s", field->key, wanted);
}

static int read_unsigned(const struct field *field, const msgpack_object *value, uint64_t *target,
                         struct fault *fault)
{
    if (value->type != MSGPACK_OBJECT_POSITIVE_INTEGER || value->via.u64 < field->least)
        return fault_set(fault, FAULT_INVALID, "%s: takes integers of %" PRIu64 " or more",
                         field->key, field->least);
    *target = value->via.u64;
    return 0;
}

static int read_axis(const struct field *field, const msgpack_object *value, int32_t *target,
                     struct fault *fault)
{
    bool fits = (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= INT32_MAX) ||
                (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER && value->via.i64 >= INT32_MIN);
    if (!fits)
        return wrong_type(field, "a list of small integers", fault);
    *target = (int32_t)value->via.i64;
    return 0;
}

static int read_stride(const struct field *field, const msgpack_object *value, int64_t *target,
                       struct fault *fault)
{
    if (value->type != MSGPACK_OBJECT_NEGATIVE_INTEGER &&
        (value->type != MSGPACK_OBJECT_POSITIVE_INTEGER || value->via.u64 > INT64_MAX))
        return wrong_type(field, "a list of signed 64-bit integers", fault);
    *target = value->via.i64;
    return 0;
}

static int read_real(const struct field *field, const msgpack_object *value, double *target,
                     struct fault *fault)
{
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        *target = (double)value->via.u64;
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        *target = (double)value->via.i64;
    else if (value->type == MSGPACK_OBJECT_FLOAT32 || value->type == MSGPACK_OBJECT_FLOAT64)
        *target = value->via.f64;
    else
        return wrong_type(field, "a number", fault);
    return field->least && *target == 0 ? wrong_type(field, "other than 0", fault) : 0;
}

static int read_name(const struct field *field, const msgpack_object *value, uint32_t *target,
                     struct fault *fault)
{
    if (value->type != MSGPACK_OBJECT_STR)
        return wrong_type(field, "a string", fault);
    msgpack_object_str text = value->via.str;
    for (uint32_t i = 0; i < field->capacity; i++) {
        if (field->names[i] && text_equals(text.ptr, text.size, field->names[i])) {
            *target = i;
            return 0;
        }
    }
    char choices[200] = "";
    for (uint32_t i = 0; i < field->capacity; i++) {
        size_t used = strlen(choices);
        if (field->names[i])
            snprintf(choices + used, sizeof choices - used, "%s%s", used ? ", " : "",
                     field->names[i]);
    }
    return fault_set(fault, FAULT_INVALID, "%s: \"%.*s\" is not one of %s", field->key,
                     quoted_length(text), text.size ? text.ptr : "", choices);
}

static int read_entry(const struct field *field, const msgpack_object *value, void *entries,
                      uint32_t i, struct fault *fault)
{
    switch (field->type) {
    case FIELD_AXES:
        return read_axis(field, value, (int32_t *)entries + i, fault);
    case FIELD_REALS:
        return read_real(field, value, (double *)entries + i, fault);
    case FIELD_STRIDES:
        return read_stride(field, value, (int64_t *)entries + i, fault);
    default:
        return read_unsigned(field, value, (uint64_t *)entries + i, fault);
    }
}

static int read_list(const struct field *field, const msgpack_object *value, char *target,
                     struct fault *fault)
{
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return wrong_type(field, "a list", fault);
    msgpack_object_array list = value->via.array;
    if (list.size == 0 || list.size > field->capacity)
        return fault_set(fault, FAULT_INVALID, "%s: has %u entries; it takes 1 to %u", field->key,
                         list.size, field->capacity);
    for (uint32_t i = 0; i < list.size; i++)
        if (read_entry(field, &list.ptr[i], target + field->offset, i, fault))
            return fault->code;
    *(uint32_t *)(target + field->count_offset) = list.size;
    return 0;
}

static int read_value(const struct field *field, const msgpack_object *value, char *target,
                      struct fault *fault)
{
    void *member = target + field->offset;
    switch (field->type) {
    case FIELD_U64:
        return read_unsigned(field, value, member, fault);
    case FIELD_REAL:
        return read_real(field, value, member, fault);
    case FIELD_NAME:
        return read_name(field, value, member, fault);
    case FIELD_SIZES:
    case FIELD_AXES:
    case FIELD_REALS:
    case FIELD_STRIDES:
        return read_list(field, value, target, fault);
    case FIELD_BOOL:
        if (value->type != MSGPACK_OBJECT_BOOLEAN)
            return wrong_type(field, "true or false", fault);
        *(bool *)member = value->via.boolean;
        break;
    case FIELD_TEXT:
        if (value->type != MSGPACK_OBJECT_STR)
            return wrong_type(field, "a string", fault);
        *(msgpack_object_str *)member = value->via.str;
        break;
    case FIELD_LIST:
    case FIELD_MAP:
        if (value->type != (field->type == FIELD_MAP ? MSGPACK_OBJECT_MAP : MSGPACK_OBJECT_ARRAY))
            return wrong_type(field, field->type == FIELD_MAP ? "a map" : "a list", fault);
        *(const msgpack_object **)member = value;
        break;
    }
    return 0;
}

static inline bool has_key(const struct field *field, const char *key, size_t length)
{
    return !field->key[length] && field->key[length - 1] &&
           text_same_bytes(key, field->key, length);
}

/* Looks from `first` on, and then from the start. Gives the table's count for an unknown key. */
static inline unsigned search(struct field_table table, unsigned first, const char *key,
                              size_t length)
{
    if (length == 0 || length >= FIELD_KEY_BYTES)
        return table.count;
    for (unsigned i = first; i < table.count; i++)
        if (has_key(&table.fields[i], key, length))
            return i;
    for (unsigned i = 0; i < first; i++)
        if (has_key(&table.fields[i], key, length))
            return i;
    return table.count;
}

const struct field *fields_find(struct field_table table, const char *key, size_t length)
{
    unsigned index = search(table, 0, key, length);
    return index < table.count ? &table.fields[index] : NULL;
}

static int refuse_key(const msgpack_object *key, struct fault *fault)
{
    if (key->type != MSGPACK_OBJECT_STR || key->via.str.size == 0)
        return fault_set(fault, FAULT_INVALID, "every key must be a string, and not empty");
    return fault_set(fault, FAULT_INVALID, "%.*s: unknown key", quoted_length(key->via.str),
                     key->via.str.ptr);
}

int fields_read(struct field_table table, const msgpack_object *map, void *target,
                uint64_t *present, struct fault *fault)
{
    const msgpack_object_map pairs = map->via.map;
    uint64_t found = *present = 0;
    /* Keys mostly come in the table's order. */
    for (unsigned i = 0, next = 0; i < pairs.size; i++) {
        const msgpack_object *key = &pairs.ptr[i].key;
        unsigned index = key->type == MSGPACK_OBJECT_STR
                             ? search(table, next, key->via.str.ptr, key->via.str.size)
                             : table.count;
        if (index == table.count)
            return refuse_key(key, fault);
        const struct field *field = &table.fields[index];
        if (found & FIELD_BIT(index))
            return fault_set(fault, FAULT_INVALID, "%s: repeated key", field->key);
        int code = read_value(field, &pairs.ptr[i].val, target, fault);
        if (code)
            return code;
        found |= FIELD_BIT(index);
        next = index + 1;
    }
    *present = found;
    return 0;
}

int fields_require(struct field_table table, uint64_t required, uint64_t present,
                   struct fault *fault)
{
    uint64_t missing = required & ~present;
    if (!missing)
        return 0;
    return fault_set(fault, FAULT_INVALID, "%s: missing",
                     table.fields[__builtin_ctzll(missing)].key);
}

static void write_list(const struct field *field, const char *source, struct writer *writer)
{
    const void *entries = source + field->offset;
    uint32_t count = *(const uint32_t *)(source + field->count_offset);
    if (count == 0)
        return;
    if (field->type == FIELD_SIZES) {
        writer_u64s(writer, field->key, entries, count);
        return;
    }
    writer_begin_array(writer, field->key);
    for (uint32_t i = 0; i < count; i++) {
        if (field->type == FIELD_REALS)
            writer_double(writer, NULL, ((const double *)entries)[i]);
        else
            writer_i64(writer, NULL, ((const int32_t *)entries)[i]);
    }
    writer_end(writer);
}

void fields_write(struct field_table table, const void *source, struct writer *writer)
{
    for (const struct field *field = table.fields; field < table.fields + table.count; field++) {
        const void *member = (const char *)source + field->offset;
        if (field_has_entries(field))
            write_list(field, source, writer);
        else if (field->type == FIELD_U64 && *(const uint64_t *)member)
            writer_u64(writer, field->key, *(const uint64_t *)member);
        else if (field->type == FIELD_REAL && *(const double *)member != 0)
            writer_double(writer, field->key, *(const double *)member);
        else if (field->type == FIELD_BOOL && *(const bool *)member)
            writer_bool(writer, field->key, true);
        else if (field->type == FIELD_NAME && *(const uint32_t *)member)
            writer_text(writer, field->key, field->names[*(const uint32_t *)member]);
    }
}
