/* The token that a daemon asks for over TCP. */
#ifndef CLIENT_LIBRARY_TOKEN_H
#define CLIENT_LIBRARY_TOKEN_H

#include "protocol/fault.h"

#define TOKEN_MOST_BYTES 1024

/* Takes the file's first token. A NULL path means $FFTD_TOKEN_FILE. No message quotes the file. */
int token_read(const char *path, char token[TOKEN_MOST_BYTES + 1], struct fault *fault);

#endif
