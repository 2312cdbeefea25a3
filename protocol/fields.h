/* Moves values between a msgpack map and a struct, as a table describes them. */
#ifndef PROTOCOL_FIELDS_H
#define PROTOCOL_FIELDS_H

#include <msgpack.h>
#include <stdint.h>

#include "protocol/fault.h"
#include "protocol/writer.h"

enum field_type {
    FIELD_U64,     /* uint64_t */
    FIELD_REAL,    /* double */
    FIELD_BOOL,    /* bool */
    FIELD_NAME,    /* uint32_t: an index into `names` */
    FIELD_TEXT,    /* msgpack_object_str */
    FIELD_SIZES,   /* uint64_t[capacity], with a uint32_t count */
    FIELD_AXES,    /* int32_t[capacity], with a uint32_t count */
    FIELD_REALS,   /* double[capacity], with a uint32_t count */
    FIELD_STRIDES, /* int64_t[capacity], with a uint32_t count; only read */
    FIELD_LIST,    /* const msgpack_object *, an array of any length */
    FIELD_MAP,     /* const msgpack_object * */
};

#define FIELD_KEY_BYTES 24

struct field {
    char key[FIELD_KEY_BYTES]; /* in place, so that a search needs no strlen() */
    enum field_type type;
    uint32_t capacity; /* of a list, or of `names` */
    size_t offset;
    size_t count_offset;
    const char *const *names; /* NULL entries have no name */
    uint64_t least;           /* for integers; for FIELD_REAL, 1 refuses 0 */
};

/* Whether it is a list that is written as well as read. */
static inline bool field_has_entries(const struct field *field)
{
    return field->type == FIELD_SIZES || field->type == FIELD_AXES || field->type == FIELD_REALS;
}

struct field_table {
    const struct field *fields;
    unsigned count;
};

#define FIELDS_MOST 64 /* sets of fields are bit masks */
#define FIELD_BIT(index) (UINT64_C(1) << (index))

/* Fills `target` from `map` and reports which fields it had. A key that is unknown or repeated is
 * FAULT_INVALID, as is a value of the wrong type. */
int fields_read(struct field_table table, const msgpack_object *map, void *target,
                uint64_t *present, struct fault *fault);

/* FAULT_INVALID, naming the first field of `required` that is not `present`. */
int fields_require(struct field_table table, uint64_t required, uint64_t present,
                   struct fault *fault);

/* Adds each field of `source` that is not zero or empty to the open map. */
void fields_write(struct field_table table, const void *source, struct writer *writer);

/* NULL if the table has no such key. */
const struct field *fields_find(struct field_table table, const char *key, size_t length);

#endif
