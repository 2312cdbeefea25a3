/* Handling of text that a peer chose. */
#ifndef PROTOCOL_COMMON_TEXT_H
#define PROTOCOL_COMMON_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Copies whole characters while they fit, and terminates the copy. Control characters and bytes
 * that are not UTF-8 become '?'. */
void text_copy_printable(char *target, size_t capacity, const char *source, size_t length);

static inline bool text_equals(const char *text, size_t length, const char *word)
{
    return length > 0 && text[0] == word[0] && strlen(word) == length &&
           memcmp(text, word, length) == 0;
}

#endif
