#include "protocol/common/text.h"

#include <locale.h>
#include <stdint.h>
#include <stdlib.h>

static bool is_printable(uint32_t point)
{
    bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
    bool line_break = point == 0x2028 || point == 0x2029;
    /* These reorder the text around them, and so can make a line read as another. */
    bool direction = point == 0x61c || point == 0x200e || point == 0x200f ||
                     (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return !control && !line_break && !direction && !surrogate && point <= 0x10ffff;
}

/* The length of the printable character that starts `text`, or 0. */
static size_t character_length(const unsigned char *text, size_t available)
{
    static const uint32_t least_point[] = { 0, 0, 0x80, 0x800, 0x10000 };
    if (text[0] < 0x80)
        return is_printable(text[0]);
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] >= 0xf8 || length > available)
        return 0;
    uint32_t point = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3fU);
    }
    return point >= least_point[length] && is_printable(point) ? length : 0;
}

void text_copy_printable(char *target, size_t capacity, const char *source, size_t length)
{
    size_t used = 0;
    while (used < length) {
        size_t valid = character_length((const unsigned char *)source + used, length - used);
        size_t step = valid ? valid : 1;
        if (used + step >= capacity)
            break;
        memcpy(target + used, valid ? source + used : "?", step);
        used += step;
    }
    target[used] = '\0';
}

double text_read_real(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    *end = (char *)text;
    if (!plain)
        return 0;
    double real = strtod_l(text, end, plain);
    freelocale(plain);
    return real;
}
