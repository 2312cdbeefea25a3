#include "client/library/encoded.h"

#include <stdlib.h>
#include <string.h>

/* A tag and a 16-bit count. */
#define MAP_HEADER_BYTES 3

struct encoded encoded_keys(const struct writer *writer)
{
    size_t start = writer->open[0].header + MAP_HEADER_BYTES;
    return (struct encoded){ .bytes = writer->data + start,
                             .size = writer->size - start,
                             .count = writer->open[0].count };
}

bool encoded_reserve(struct writer *writer, size_t capacity)
{
    if (capacity <= writer->capacity)
        return true;
    char *data = realloc(writer->data, 2 * capacity);
    if (data) {
        writer->data = data;
        writer->capacity = 2 * capacity;
    }
    return data;
}

void encoded_write(const struct encoded *keys, struct writer *writer)
{
    if (!encoded_reserve(writer, writer->size + keys->size)) {
        writer->failed = true;
        return;
    }
    memcpy(writer->data + writer->size, keys->bytes, keys->size);
    writer->size += keys->size;
    writer->open[writer->depth - 1].count += keys->count;
}
