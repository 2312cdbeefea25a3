/* The text of a token file: a token on each line that is neither blank nor a comment. */
#ifndef PROTOCOL_TOKEN_FILE_H
#define PROTOCOL_TOKEN_FILE_H

#include "protocol/fault.h"

#define TOKEN_MAX_BYTES 1024

/* It points into the text, which it does not own. */
struct token_file {
    const char *next, *end;
    const char *token; /* the latest, without its spaces; not terminated */
    size_t length;
    unsigned line;
};

struct token_file token_file_open(const char *text, size_t length);

/* Moves to the next token. False if there is none. */
bool token_file_next(struct token_file *file);

/* Refuses the latest token if it cannot be one. The message names its line, and quotes nothing. */
int token_file_check(const struct token_file *file, struct fault *fault);

#endif
