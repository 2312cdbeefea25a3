/* A header is a Python literal: {'descr': '<c8', 'fortran_order': False, 'shape': (8, 230), } */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/fftctl/npy/npy.h"
#include "client/fftctl/report.h"

#define MAX_HEADER_BYTES (1 << 20)

struct scanner {
    char *next;
    const char *path;
};

static bool take(struct scanner *scanner, const char *token)
{
    scanner->next += strspn(scanner->next, " \t\r\n");
    bool found = strncmp(scanner->next, token, strlen(token)) == 0;
    scanner->next += found ? strlen(token) : 0;
    return found;
}

/* Terminates the string in place. NULL if none comes next. */
static const char *take_string(struct scanner *scanner)
{
    if (!take(scanner, "'") && !take(scanner, "\""))
        return NULL;
    char *start = scanner->next, *end = strchr(start, start[-1]);
    if (!end)
        return NULL;
    *end = '\0';
    scanner->next = end + 1;
    return start;
}

static int damaged(const struct scanner *scanner, const char *expected)
{
    return report_failure("%s: the .npy header is damaged: expected %s", scanner->path, expected);
}

/* NULL for elements that can be transformed. */
static const char *objection(char kind, unsigned long bytes)
{
    unsigned long part = kind == 'c' ? bytes / 2 : bytes;
    bool machine_word = bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    switch (kind) {
    case 'b':
    case 'i':
    case 'u':
        return machine_word ? NULL : "integers of an unknown size";
    case 'f':
    case 'c':
        if (part > sizeof(double))
            return "long doubles; save it in double precision";
        if (kind == 'c' ? bytes == 8 || bytes == 16 : machine_word && bytes > 1)
            return NULL;
        return "floats of an unknown size";
    case 'O':
        return "Python objects, not an array of numbers";
    case 'S':
    case 'U':
        return "text, not numbers";
    case 'M':
    case 'm':
        return "dates or time spans, not numbers";
    default:
        return "elements that are not numbers";
    }
}

static int read_descr(struct scanner *scanner, struct npy_header *header)
{
    if (take(scanner, "["))
        return report_failure("%s: holds a structured array; save one of its fields instead",
                              scanner->path);
    const char *descr = take_string(scanner);
    const char *type = descr ? descr + strspn(descr, "<>|=") : "";
    if (!*type)
        return damaged(scanner, "a type for 'descr'");
    char *end;
    unsigned long bytes = strtoul(type + 1, &end, 10);
    const char *problem = objection(*type, *end ? 0 : bytes);
    if (problem)
        return report_failure("%s: dtype '%.32s' holds %s", scanner->path, descr, problem);
    bool is_complex = *type == 'c';
    header->encoding = (struct encoding){ .kind = (char)(is_complex ? 'f' : *type),
                                          .part_bytes = (unsigned)(is_complex ? bytes / 2 : bytes),
                                          .is_complex = is_complex,
                                          .big_endian = *descr == '>' };
    return 0;
}

static int read_order(struct scanner *scanner, struct npy_header *header)
{
    header->fortran_order = take(scanner, "True");
    if (!header->fortran_order && !take(scanner, "False"))
        return damaged(scanner, "True or False for 'fortran_order'");
    return 0;
}

static int read_shape(struct scanner *scanner, struct npy_header *header)
{
    if (!take(scanner, "("))
        return damaged(scanner, "a tuple for 'shape'");
    for (bool more = true; !take(scanner, ")"); more = take(scanner, ",")) {
        if (!more || !isdigit((unsigned char)*scanner->next))
            return damaged(scanner, "sizes in 'shape'");
        if (header->rank == FFTD_MAX_RANK)
            return report_failure("%s: has more than %d dimensions", scanner->path, FFTD_MAX_RANK);
        header->shape[header->rank++] = strtoull(scanner->next, &scanner->next, 10);
        take(scanner, "L"); /* Python 2 */
    }
    if (header->rank == 0)
        return report_failure("%s: holds a single number, with no axis to transform",
                              scanner->path);
    return 0;
}

static int read_dictionary(struct scanner *scanner, struct npy_header *header)
{
    enum { KEY_COUNT = 3 };
    static const struct {
        const char *key;
        int (*read)(struct scanner *scanner, struct npy_header *header);
    } entries[KEY_COUNT] = { { "descr", read_descr },
                             { "fortran_order", read_order },
                             { "shape", read_shape } };
    bool seen[KEY_COUNT] = { 0 };
    if (!take(scanner, "{"))
        return damaged(scanner, "'{'");
    for (int count = 0; count < KEY_COUNT; count++) {
        const char *key = take_string(scanner);
        int i = 0;
        while (i < KEY_COUNT && !(key && strcmp(key, entries[i].key) == 0))
            i++;
        if (i == KEY_COUNT || seen[i] || !take(scanner, ":"))
            return damaged(scanner, "'descr', 'fortran_order' and 'shape', once each");
        seen[i] = true;
        if (entries[i].read(scanner, header))
            return EXIT_FAILURE;
        take(scanner, ",");
    }
    if (!take(scanner, "}"))
        return damaged(scanner, "'}'");
    header->data_bytes = encoding_bytes(&header->encoding);
    for (uint32_t i = 0; i < header->rank; i++)
        if (__builtin_mul_overflow(header->data_bytes, header->shape[i], &header->data_bytes))
            return damaged(scanner, "a shape that fits in a file");
    return 0;
}

static int read_exactly(FILE *stream, const char *path, void *target, size_t bytes)
{
    if (fread(target, 1, bytes, stream) == bytes)
        return 0;
    return ferror(stream) ? report_errno(path)
                          : report_failure("%s: is cut off in its header", path);
}

static int read_magic(FILE *stream, const char *path)
{
    char magic[NPY_MAGIC_BYTES] = { 0 };
    size_t size = fread(magic, 1, sizeof magic, stream);
    if (ferror(stream))
        return report_errno(path);
    if (size == 0)
        return report_failure("%s: is empty", path);
    if (memcmp(magic, NPY_MAGIC, size) == 0)
        return 0;
    if (memcmp(magic, "PK\3\4", 4) == 0)
        return report_failure("%s: is a .npz (zip) archive; unzip it to get its .npy files", path);
    if (memcmp(magic, "\x1f\x8b", 2) == 0)
        return report_failure("%s: is compressed with gzip; decompress it first", path);
    return report_failure("%s: is not a .npy file, as numpy.save() writes them", path);
}

int npy_read_header(FILE *stream, const char *path, struct npy_header *header)
{
    uint8_t version[2];
    uint32_t length = 0; /* little-endian, like the host */
    *header = (struct npy_header){ 0 };
    if (read_magic(stream, path) || read_exactly(stream, path, version, sizeof version))
        return EXIT_FAILURE;
    if (version[0] < 1 || version[0] > 3)
        return report_failure("%s: has .npy version %u.%u; versions 1 to 3 are supported", path,
                              version[0], version[1]);
    if (read_exactly(stream, path, &length, version[0] == 1 ? 2 : 4))
        return EXIT_FAILURE;
    if (length > MAX_HEADER_BYTES)
        return report_failure("%s: the .npy header is damaged: it claims %u bytes", path, length);
    char *text = calloc(1, length + 1);
    if (!text)
        return report_errno(path);
    struct scanner scanner = { text, path };
    int result = read_exactly(stream, path, text, length) || read_dictionary(&scanner, header);
    free(text);
    return result;
}
