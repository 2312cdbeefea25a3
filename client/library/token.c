#include "client/library/token.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/library/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MOST_FILE_BYTES 16384

/* The first line that is neither blank nor a comment, without its spaces. */
static const char *first_token(const char *text, const char *end, size_t *length)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    for (;; text += *length) {
        text += strspn(text, " \t\r\n");
        for (*length = 0; text + *length < end && text[*length] != '\r' && text[*length] != '\n';)
            ++*length;
        if (*text != '#')
            break;
    }
    while (*length > 0 && isblank((unsigned char)text[*length - 1]))
        --*length;
    return text;
}

static const char *find_flaw(const char *token, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (token[i] < ' ' || token[i] > '~')
            return "has a token that is not printable ASCII";
    if (length > TOKEN_MOST_BYTES)
        return "has a token of more than 1024 bytes";
    return length ? NULL : "has no token";
}

int token_read(const char *path, char token[TOKEN_MOST_BYTES + 1], struct fault *fault)
{
    if (!path)
        path = secure_getenv("FFTD_TOKEN_FILE");
    if (!path || !*path)
        return fault_set(
            fault, FAULT_DENIED,
            "a TCP address needs a token: set FFTD_TOKEN_FILE to a file that holds one");
    char text[MOST_FILE_BYTES + 1];
    FILE *file = fopen(path, "re");
    if (!file && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
        return error_describe_errno(fault, "open the token file");
    size_t bytes = file ? fread(text, 1, MOST_FILE_BYTES, file) : 0, length;
    int code = file && !ferror(file)
                   ? 0
                   : fault_set(fault, FAULT_INVALID, "cannot read the token file %s: %m", path);
    if (file)
        fclose(file);
    text[bytes] = 0;
    const char *start = first_token(text, text + bytes, &length), *flaw = find_flaw(start, length);
    if (bytes == MOST_FILE_BYTES && start + strcspn(start, "\r\n") == text + bytes)
        flaw = "has no whole token in its first 16 KiB";
    if (!code && flaw)
        code = fault_set(fault, FAULT_INVALID, "the token file %s %s", path, flaw);
    if (!code) {
        memcpy(token, start, length);
        token[length] = 0;
    }
    explicit_bzero(text, bytes);
    return code;
}
