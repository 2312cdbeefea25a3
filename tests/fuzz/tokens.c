/* An input is a token file. Where the daemon accepts it, libfftd must take its first token. */
#include <string.h>

#include "client/library/connection/token.h"
#include "daemon/wire/tokens.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct settings settings = { .token_file = (char *)file_with(data, size) };
    struct tokens tokens;
    struct fault fault;
    char token[TOKEN_MAX_BYTES + 1];
    bool has_token = !token_read(settings.token_file, token, &fault);
    if (has_token)
        CHECK(*token && memmem(data, size, token, strlen(token)));
    else
        check_fault(&fault);
    if (tokens_load(&tokens, &settings, NULL, &fault)) {
        check_fault(&fault);
        return 0;
    }
    CHECK(has_token && tokens_match(&tokens, token, strlen(token)) == tokens.all);
    const struct token *last = &tokens.all[tokens.count - 1];
    CHECK(tokens_match(&tokens, last->text, last->length) == last);
    CHECK(tokens_match(&tokens, last->text, last->length - 1) != last);
    CHECK(tokens_find_user(&tokens, last->user_id) == last);
    tokens_release(&tokens);
    return 0;
}
