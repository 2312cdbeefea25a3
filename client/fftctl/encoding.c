#include "client/fftctl/encoding.h"

#include <ctype.h>
#include <fftd.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* GNU Radio's, UHD's and URH's names. URH counts the bits of both parts. */
static const char *resolve_alias(const char *name)
{
    static const char *const aliases[][2] = {
        { "cfile", "cf32" },      { "fc32", "cf32" },      { "fc64", "cf64" },
        { "sc8", "ci8" },         { "sc16", "ci16" },      { "complex", "cf32" },
        { "complex16s", "ci8" },  { "complex16u", "cu8" }, { "complex32s", "ci16" },
        { "complex32u", "cu16" },
    };
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return name;
}

bool encoding_parse(const char *name, struct encoding *encoding)
{
    name = resolve_alias(name);
    *encoding = (struct encoding){ .is_complex = *name == 'c' || *name == 'C' };
    name += *name && strchr("cCrR", *name);
    if (!*name || !strchr("fFiIsSuU", *name) || !isdigit((unsigned char)name[1]))
        return false;
    encoding->kind = (char)(*name == 's' || *name == 'S' ? 'i' : tolower((unsigned char)*name));
    char *order;
    unsigned long bits = strtoul(name + 1, &order, 10);
    encoding->part_bytes = (unsigned)(bits / 8);
    encoding->big_endian = strcasecmp(order, "_be") == 0;
    if (bits == 2 || bits == 4 || (bits == 1 && encoding->kind == 'u')) {
        encoding->packed_bits = (unsigned)bits;
        return encoding->kind != 'f' && !*order;
    }
    return (bits == 16 || bits == 32 || bits == 64 || (bits == 8 && encoding->kind != 'f')) &&
           (!*order || encoding->big_endian || strcasecmp(order, "_le") == 0);
}

unsigned encoding_part_bits(const struct encoding *encoding)
{
    return encoding->packed_bits ? encoding->packed_bits : 8 * encoding->part_bytes;
}

size_t encoding_bytes(const struct encoding *encoding)
{
    return encoding->is_complex ? 2 * encoding->part_bytes : encoding->part_bytes;
}

/* The size of the float that a part becomes, or 0 if the daemon takes it as it is. */
static size_t converted_bytes(const struct encoding *encoding)
{
    if (encoding->widened || (encoding->kind != 'f' && encoding->part_bytes > 3))
        return sizeof(double);
    return encoding->part_bytes == 3 ? sizeof(float) : 0;
}

static size_t sent_part_bytes(const struct encoding *encoding)
{
    return converted_bytes(encoding) ? converted_bytes(encoding) : encoding->part_bytes;
}

uint32_t encoding_dtype(const struct encoding *encoding)
{
    bool pair = encoding->is_complex, is_signed = encoding->kind == 'i';
    if (encoding->packed_bits == 1)
        return pair ? FFTD_CU1 : FFTD_U1;
    if (encoding->packed_bits == 2)
        return is_signed ? (pair ? FFTD_CI2 : FFTD_I2) : (pair ? FFTD_CU2 : FFTD_U2);
    if (encoding->packed_bits == 4)
        return is_signed ? (pair ? FFTD_CI4 : FFTD_I4) : (pair ? FFTD_CU4 : FFTD_U4);
    if (sent_part_bytes(encoding) == sizeof(double))
        return pair ? FFTD_CF64 : FFTD_F64;
    if (sent_part_bytes(encoding) == sizeof(float))
        return pair ? FFTD_CF32 : FFTD_F32;
    if (encoding->kind == 'f')
        return pair ? FFTD_CF16 : FFTD_F16;
    if (encoding->part_bytes == 2)
        return is_signed ? (pair ? FFTD_CI16 : FFTD_I16) : (pair ? FFTD_CU16 : FFTD_U16);
    return is_signed ? (pair ? FFTD_CI8 : FFTD_I8) : (pair ? FFTD_CU8 : FFTD_U8);
}

size_t encoding_sent_bytes(const struct encoding *encoding)
{
    size_t part = sent_part_bytes(encoding);
    return encoding->is_complex ? 2 * part : part;
}

static double half_value(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 0x1f);
    double fraction = (double)(bits & 0x3ff);
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 0x1f)
        magnitude = fraction > 0 ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

double encoding_part(const struct encoding *encoding, const uint8_t *source)
{
    unsigned bytes = encoding->part_bytes;
    union {
        uint64_t bits;
        int64_t integer;
        float single;
        double wide;
    } part = { 0 };
    for (unsigned i = 0; i < bytes; i++)
        part.bits = part.bits << 8 | source[encoding->big_endian ? i : bytes - 1 - i];
    switch (encoding->kind) {
    case 'b':
        return part.bits != 0;
    case 'u':
        return (double)part.bits;
    case 'i':
        if (bytes < sizeof part && source[encoding->big_endian ? 0 : bytes - 1] & 0x80)
            part.bits |= UINT64_MAX << 8 * bytes;
        return (double)part.integer;
    default:
        return bytes == 2 ? half_value(part.bits) : bytes == 4 ? part.single : part.wide;
    }
}

void encoding_convert(const struct encoding *encoding, void *samples, size_t count)
{
    uint8_t *bytes = samples;
    size_t width = encoding->part_bytes, parts = encoding->is_complex ? 2 * count : count;
    /* Conversions run backwards, since the parts grow. */
    if (converted_bytes(encoding) == sizeof(float)) {
        size_t high = encoding->big_endian ? 0 : 2;
        for (size_t i = parts; i--;) {
            const uint8_t *part = bytes + i * width;
            float value = (float)((int8_t)part[high] * 65536 + part[1] * 256 + part[2 - high]);
            memcpy(bytes + i * sizeof value, &value, sizeof value);
        }
    } else if (encoding->kind == 'i' && width == sizeof(int32_t) && !encoding->big_endian) {
        /* Common in WAV files, and several times faster than the general case. */
        for (size_t i = parts; i--;) {
            int32_t part;
            memcpy(&part, bytes + i * sizeof part, sizeof part);
            memcpy(bytes + i * sizeof(double), &(double){ part }, sizeof(double));
        }
    } else if (converted_bytes(encoding)) {
        for (size_t i = parts; i--;) {
            double value = encoding_part(encoding, bytes + i * width);
            memcpy(bytes + i * sizeof value, &value, sizeof value);
        }
    } else if (encoding->big_endian) {
        for (uint8_t *part = bytes; part < bytes + parts * width; part += width) {
            for (size_t i = 0; i < width / 2; i++) {
                uint8_t first = part[i];
                part[i] = part[width - 1 - i];
                part[width - 1 - i] = first;
            }
        }
    }
}
