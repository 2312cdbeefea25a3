/* The tokens that admit TCP clients. Each is a user. Messages name one only by its line. */
#ifndef DAEMON_WIRE_TOKENS_H
#define DAEMON_WIRE_TOKENS_H

#include "config/settings.h"
#include "protocol/token_file.h"

struct token {
    uint64_t length;
    char text[TOKEN_MAX_BYTES]; /* padded with zeros */
    uint64_t user_id;           /* above every uid */
    unsigned line;
};

struct tokens {
    struct token *all;
    size_t count;
    uint64_t users_made;
};

/* Reads token_file, or else the systemd credential, and logs what is unwise about it. A token that
 * `earlier` has stays the same user. With no `earlier`, as at the start, there must be a token. A
 * failure leaves nothing to release. */
int tokens_load(struct tokens *tokens, const struct settings *settings,
                const struct tokens *earlier, struct fault *fault);
void tokens_release(struct tokens *tokens);

/* NULL if none is equal. The time that it takes tells nothing of any token's text or length. */
const struct token *tokens_match(const struct tokens *tokens, const char *text, size_t length);

const struct token *tokens_find_user(const struct tokens *tokens, uint64_t user_id);

#endif
