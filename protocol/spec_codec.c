#include "protocol/spec_codec.h"

#include "protocol/common/macros.h"

#define FIELD(member, kind, ...)                                                                   \
    { .key = #member, .type = (kind), .offset = offsetof(struct spec, member), __VA_ARGS__ },
#define NAME(key, list, smallest)                                                                  \
    FIELD(key, FIELD_NAME, .names = (list), .capacity = COUNT_OF(list))
#define INTEGER(key, smallest) FIELD(key, FIELD_U64, .least = (smallest))
#define REAL(key, is_nonzero) FIELD(key, FIELD_REAL, .least = (is_nonzero))
#define FLAG(key) FIELD(key, FIELD_BOOL, .least = 0)
#define LIST(key, kind, count, visibility, fewest, most, smallest)                                 \
    FIELD(key, FIELD_##kind, .count_offset = offsetof(struct spec, count), .capacity = (most),     \
          .least = (smallest))

static const struct field fields[] = { FOR_EACH_SPEC_KEY(NAME, INTEGER, REAL, FLAG, LIST) };
_Static_assert(COUNT_OF(fields) <= FIELDS_MOST, "a set of keys is a bit mask");
const struct field_table spec_fields = { fields, COUNT_OF(fields) };

int spec_read_map(const msgpack_object *map, struct spec *spec, struct fault *fault)
{
    uint64_t present;
    *spec = (struct spec){ 0 };
    if (fields_read(spec_fields, map, spec, &present, fault))
        return fault->code;
    return fields_require(spec_fields, FIELD_BIT(SPEC_REQUIRED_KEYS) - 1, present, fault);
}

int spec_decode(const msgpack_object *map, struct spec *spec, struct layout *layout,
                struct fault *fault)
{
    return spec_read_map(map, spec, fault) ? fault->code : spec_resolve(spec, layout, fault);
}

void spec_encode(const struct spec *spec, struct writer *writer)
{
    writer_begin_map(writer, "spec");
    fields_write(spec_fields, spec, writer);
    writer_end(writer);
}
