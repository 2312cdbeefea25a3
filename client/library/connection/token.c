#include "client/library/connection/token.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/library/error.h"

#define MAX_FILE_BYTES 16384

static int take_first(const char *text, size_t bytes, char *token, struct fault *fault)
{
    struct token_file file = token_file_open(text, bytes);
    bool is_found = token_file_next(&file);
    bool ends_line = bytes > 0 && (text[bytes - 1] == '\r' || text[bytes - 1] == '\n');
    if (bytes == MAX_FILE_BYTES && (!is_found || (file.next == file.end && !ends_line)))
        return fault_set(fault, FAULT_INVALID, "it has no whole token in its first 16 KiB");
    if (!is_found)
        return fault_set(fault, FAULT_INVALID, "it has no token");
    if (token_file_check(&file, fault))
        return fault->code;
    memcpy(token, file.token, file.length);
    token[file.length] = 0;
    return 0;
}

int token_read(const char *path, char token[TOKEN_MAX_BYTES + 1], struct fault *fault)
{
    if (!path)
        path = secure_getenv("FFTD_TOKEN_FILE");
    if (!path || !*path)
        return fault_set(
            fault, FAULT_DENIED,
            "a TCP address needs a token: set FFTD_TOKEN_FILE to a file that holds one");
    char text[MAX_FILE_BYTES];
    FILE *file = fopen(path, "re");
    if (!file && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
        return error_describe_errno(fault, "open the token file");
    size_t bytes = file ? fread(text, 1, sizeof text, file) : 0;
    int code = 0;
    if (!file || ferror(file))
        code = fault_set(fault, FAULT_INVALID, "cannot read the token file %s: %m", path);
    else if (take_first(text, bytes, token, fault))
        code = fault_set(fault, fault->code, "the token file %.280s: %s", path, fault->message);
    if (file)
        fclose(file);
    explicit_bzero(text, bytes);
    return code;
}
