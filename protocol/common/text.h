/* Handling of text that a peer chose. */
#ifndef PROTOCOL_COMMON_TEXT_H
#define PROTOCOL_COMMON_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Copies whole characters while they fit, and terminates the copy. Control characters, those of
 * writing direction too, and bytes that are not UTF-8 become '?'. */
void text_copy_printable(char *target, size_t capacity, const char *source, size_t length);

/* `length` is not 0. For a word as short as a key, calling memcmp() costs more than comparing. */
static inline bool text_same_bytes(const char *a, const char *b, size_t length)
{
    if (length > 8)
        return memcmp(a, b, length) == 0;
    if (length >= 4)
        return memcmp(a, b, 4) == 0 && memcmp(a + length - 4, b + length - 4, 4) == 0;
    return a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1];
}

static inline bool text_equals(const char *text, size_t length, const char *word)
{
    return length > 0 && text[0] == word[0] && strlen(word) == length &&
           text_same_bytes(text, word, length);
}

/* strtod(), but with a point whatever locale the program has set. */
double text_read_real(const char *text, char **end);

#endif
