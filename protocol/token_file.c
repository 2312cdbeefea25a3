#include "protocol/token_file.h"

#include <string.h>

#define BOM "\xef\xbb\xbf"

struct token_file token_file_open(const char *text, size_t length)
{
    bool has_bom = length >= strlen(BOM) && memcmp(text, BOM, strlen(BOM)) == 0;
    return (struct token_file){ .next = has_bom ? text + strlen(BOM) : text, .end = text + length };
}

static bool is_space(char letter)
{
    return letter == ' ' || letter == '\t';
}

static void take_line(struct token_file *file)
{
    const char *start = file->next, *stop = start;
    while (stop < file->end && *stop != '\r' && *stop != '\n')
        stop++;
    bool is_crlf = file->end - stop >= 2 && memcmp(stop, "\r\n", 2) == 0;
    file->next = stop + (is_crlf ? 2 : stop < file->end);
    while (start < stop && is_space(*start))
        start++;
    while (start < stop && is_space(stop[-1]))
        stop--;
    file->token = start;
    file->length = (size_t)(stop - start);
    file->line++;
}

bool token_file_next(struct token_file *file)
{
    while (file->next < file->end) {
        take_line(file);
        if (file->length > 0 && *file->token != '#')
            return true;
    }
    return false;
}

int token_file_check(const struct token_file *file, struct fault *fault)
{
    for (size_t i = 0; i < file->length; i++)
        if (file->token[i] < ' ' || file->token[i] > '~')
            return fault_set(fault, FAULT_INVALID, "line %u is not printable ASCII", file->line);
    if (file->length > TOKEN_MAX_BYTES)
        return fault_set(fault, FAULT_INVALID, "line %u is longer than %d bytes", file->line,
                         TOKEN_MAX_BYTES);
    return 0;
}
