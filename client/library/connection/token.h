/* The token that a daemon asks for over TCP. */
#ifndef CLIENT_LIBRARY_CONNECTION_TOKEN_H
#define CLIENT_LIBRARY_CONNECTION_TOKEN_H

#include "protocol/token_file.h"

/* Takes the file's first token. A NULL path means $FFTD_TOKEN_FILE. No message quotes the file. */
int token_read(const char *path, char token[TOKEN_MAX_BYTES + 1], struct fault *fault);

#endif
