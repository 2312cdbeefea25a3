#include "protocol/writer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/frame.h"

/* Containers take the 16-bit form, so that their count can be filled in at the end. */
#define MAP_16 0xde
#define ARRAY_16 0xdc
#define CONTAINER_HEADER_BYTES 3

bool writer_reserve(struct writer *writer, size_t capacity)
{
    if (capacity <= writer->capacity)
        return true;
    capacity = 2 * capacity + 256;
    char *data = realloc(writer->data, capacity);
    if (data) {
        writer->data = data;
        writer->capacity = capacity;
    }
    return data;
}

static int append(void *context, const char *bytes, size_t length)
{
    struct writer *writer = context;
    if (!writer_reserve(writer, writer->size + length)) {
        writer->failed = true;
        return -1;
    }
    memcpy(writer->data + writer->size, bytes, length);
    writer->size += length;
    return 0;
}

/* Counts a value and writes its key; the result packs the value. */
static msgpack_packer next_value(struct writer *writer, const char *key)
{
    msgpack_packer packer = { .data = writer, .callback = append };
    if (writer->depth > 0)
        writer->open[writer->depth - 1].count++;
    if (key)
        msgpack_pack_str_with_body(&packer, key, strlen(key));
    return packer;
}

static void begin_container(struct writer *writer, const char *key, uint8_t tag)
{
    assert(writer->depth < WRITER_MAX_DEPTH);
    next_value(writer, key);
    writer->open[writer->depth].header = writer->size;
    writer->open[writer->depth++].count = 0;
    const char header[CONTAINER_HEADER_BYTES] = { (char)tag };
    append(writer, header, sizeof header);
}

void writer_begin_map(struct writer *writer, const char *key)
{
    begin_container(writer, key, MAP_16);
}

void writer_begin_array(struct writer *writer, const char *key)
{
    begin_container(writer, key, ARRAY_16);
}

void writer_end(struct writer *writer)
{
    writer->depth--;
    if (writer->failed)
        return;
    char *header = writer->data + writer->open[writer->depth].header;
    header[1] = (char)(writer->open[writer->depth].count >> 8);
    header[2] = (char)writer->open[writer->depth].count;
}

void writer_begin_frame(struct writer *writer, const uint64_t *id)
{
    static const char prefix[FRAME_PREFIX_BYTES];
    writer->frame_start = writer->size;
    writer->failed = false;
    append(writer, prefix, sizeof prefix);
    writer_begin_map(writer, NULL);
    if (id)
        writer_u64(writer, "id", *id);
}

bool writer_end_frame(struct writer *writer)
{
    writer_end(writer);
    assert(writer->depth == 0);
    size_t length = writer->size - writer->frame_start - FRAME_PREFIX_BYTES;
    if (writer->failed || length > FRAME_MAX_MAP_BYTES) {
        writer->size = writer->frame_start;
        return false;
    }
    for (size_t i = 0; i < FRAME_PREFIX_BYTES; i++)
        writer->data[writer->frame_start + i] = (char)(length >> (8 * i));
    return true;
}

struct encoded_keys writer_keys(const struct writer *writer)
{
    size_t start = writer->open[0].header + CONTAINER_HEADER_BYTES;
    return (struct encoded_keys){ .bytes = writer->data + start,
                                  .size = writer->size - start,
                                  .count = writer->open[0].count };
}

void writer_add_keys(struct writer *writer, const struct encoded_keys *keys)
{
    append(writer, keys->bytes, keys->size);
    writer->open[writer->depth - 1].count += keys->count;
}

void writer_release(struct writer *writer)
{
    free(writer->data);
    *writer = (struct writer){ 0 };
}

void writer_u64(struct writer *writer, const char *key, uint64_t value)
{
    msgpack_packer packer = next_value(writer, key);
    msgpack_pack_uint64(&packer, value);
}

void writer_i64(struct writer *writer, const char *key, int64_t value)
{
    msgpack_packer packer = next_value(writer, key);
    msgpack_pack_int64(&packer, value);
}

void writer_double(struct writer *writer, const char *key, double value)
{
    msgpack_packer packer = next_value(writer, key);
    msgpack_pack_double(&packer, value);
}

void writer_bool(struct writer *writer, const char *key, bool value)
{
    msgpack_packer packer = next_value(writer, key);
    (value ? msgpack_pack_true : msgpack_pack_false)(&packer);
}

void writer_text(struct writer *writer, const char *key, const char *value)
{
    msgpack_packer packer = next_value(writer, key);
    msgpack_pack_str_with_body(&packer, value, strlen(value));
}

void writer_u64s(struct writer *writer, const char *key, const uint64_t *values, size_t count)
{
    writer_begin_array(writer, key);
    for (size_t i = 0; i < count; i++)
        writer_u64(writer, NULL, values[i]);
    writer_end(writer);
}

void writer_error(struct writer *writer, const struct fault *fault)
{
    writer_begin_map(writer, "error");
    writer_text(writer, "code", fault_name(fault->code));
    writer_text(writer, "message", fault->message);
    writer_end(writer);
}
