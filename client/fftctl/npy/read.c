#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "client/fftctl/npy/npy.h"
#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are little-endian");

#define BLOCK_BYTES 65536

static uint32_t promote(const struct encoding *encoding)
{
    bool is_single = encoding->kind == 'f' && encoding->part_bytes <= sizeof(float);
    if (encoding->is_complex)
        return is_single ? FFTD_CF32 : FFTD_CF64;
    return is_single ? FFTD_F32 : FFTD_F64;
}

static int cut_off(const char *path, const struct npy_header *header, uint64_t present)
{
    return report_failure("%s: is cut off: it has %" PRIu64 " of its %" PRIu64 " bytes of samples",
                          path, present, header->data_bytes);
}

int npy_check_size(const char *path, const struct npy_header *header, uint64_t present)
{
    if (present < header->data_bytes)
        return cut_off(path, header, present);
    if (present > header->data_bytes)
        report_warning("%s: ignoring %" PRIu64 " bytes after the first array", path,
                       present - header->data_bytes);
    return 0;
}

int npy_open(struct npy_reader *reader, const char *path)
{
    struct stat file;
    *reader = (struct npy_reader){ .path = path, .stream = fopen(path, "rbe") };
    if (!reader->stream || fstat(fileno(reader->stream), &file) != 0)
        return report_errno(path);
    if (npy_read_header(reader->stream, path, &reader->header))
        return EXIT_FAILURE;
    reader->dtype = promote(&reader->header.encoding);
    if (!S_ISREG(file.st_mode))
        return 0;
    return npy_check_size(path, &reader->header, (uint64_t)(file.st_size - ftello(reader->stream)));
}

void npy_close(struct npy_reader *reader)
{
    if (reader->stream)
        fclose(reader->stream);
    reader->stream = NULL;
}

static int read_bytes(struct npy_reader *reader, void *target, size_t bytes)
{
    size_t size = fread(target, 1, bytes, reader->stream);
    reader->bytes_read += size;
    if (size == bytes)
        return 0;
    return ferror(reader->stream) ? report_errno(reader->path)
                                  : cut_off(reader->path, &reader->header, reader->bytes_read);
}

/* Follows a file's elements to their places in a C-ordered array. */
struct walk {
    uint64_t place;
    uint64_t index[FFTD_MAX_RANK], stride[FFTD_MAX_RANK];
};

static void walk_start(struct walk *walk, const struct npy_header *header)
{
    *walk = (struct walk){ 0 };
    uint64_t stride = 1;
    for (uint32_t axis = header->rank; axis--; stride *= header->shape[axis])
        walk->stride[axis] = stride;
}

static void walk_step(struct walk *walk, const struct npy_header *header)
{
    if (!header->fortran_order) {
        walk->place++;
        return;
    }
    for (uint32_t axis = 0; axis < header->rank; axis++) {
        walk->place += walk->stride[axis];
        if (++walk->index[axis] < header->shape[axis])
            return;
        walk->place -= walk->index[axis] * walk->stride[axis];
        walk->index[axis] = 0;
    }
}

int npy_read(struct npy_reader *reader, uint64_t count, void *target)
{
    const struct npy_header *header = &reader->header;
    const struct encoding *encoding = &header->encoding;
    uint64_t bytes = count * encoding_bytes(encoding);
    assert(!header->fortran_order || bytes == header->data_bytes);
    if (encoding->kind == 'f' && encoding->part_bytes == parts_bytes_each(reader->dtype) &&
        !encoding->big_endian && !header->fortran_order)
        return read_bytes(reader, target, bytes);

    size_t parts = parts_per_sample(reader->dtype);
    struct walk walk;
    walk_start(&walk, header);
    for (uint64_t left = bytes; left;) {
        uint8_t block[BLOCK_BYTES];
        size_t size = MIN(left, sizeof block);
        if (read_bytes(reader, block, size))
            return EXIT_FAILURE;
        for (const uint8_t *next = block; next < block + size; walk_step(&walk, header))
            for (size_t part = 0; part < parts; part++, next += encoding->part_bytes)
                parts_set(reader->dtype, target, walk.place * parts + part,
                          encoding_part(encoding, next));
        left -= size;
    }
    return 0;
}
