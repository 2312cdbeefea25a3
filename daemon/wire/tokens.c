#include "daemon/wire/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "protocol/common/sizes.h"

#define MOST_TOKENS 1024
#define MOST_FILE_BYTES (2 * MIB)
#define SHORT_BYTES 16
#define FIRST_USER_ID ((uint64_t)UINT32_MAX + 1)

static const struct token *find_text(const struct tokens *tokens, const char *text, size_t length)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->all[i].length == length && memcmp(tokens->all[i].text, text, length) == 0)
            return &tokens->all[i];
    return NULL;
}

static int add_lines(struct tokens *tokens, const char *text, size_t length, struct fault *fault)
{
    for (struct token_file file = token_file_open(text, length); token_file_next(&file);) {
        if (token_file_check(&file, fault))
            return fault->code;
        if (find_text(tokens, file.token, file.length))
            continue;
        if (tokens->count == MOST_TOKENS)
            return fault_set(fault, FAULT_INVALID, "it has more than %d tokens", MOST_TOKENS);
        struct token *token = &tokens->all[tokens->count++];
        memcpy(token->text, file.token, file.length);
        token->length = file.length;
        token->line = file.line;
    }
    return 0;
}

static int read_open_file(struct tokens *tokens, int file, const char *path, struct fault *fault)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return fault_set(fault, FAULT_INVALID, "it is not a regular file");
    if (status.st_mode & (S_IROTH | S_IWOTH))
        log_line(LOG_LEVEL_WARNING, "other users can %s the tokens in %s: use chmod o-rw",
                 status.st_mode & S_IROTH ? "read" : "change", path);
    char *text = malloc(MOST_FILE_BYTES + 1);
    tokens->all = calloc(MOST_TOKENS, sizeof *tokens->all);
    if (!text || !tokens->all) {
        free(text);
        return fault_no_memory(fault);
    }
    size_t length = 0;
    ssize_t count;
    while ((count = read(file, text + length, MOST_FILE_BYTES + 1 - length)) > 0)
        length += (size_t)count;
    int code;
    if (count < 0)
        code = fault_set(fault, FAULT_INVALID, "%s", strerror(errno));
    else if (length > MOST_FILE_BYTES)
        code = fault_set(fault, FAULT_INVALID, "it is larger than 2 MiB");
    else
        code = add_lines(tokens, text, length, fault);
    explicit_bzero(text, length);
    free(text);
    return code;
}

static int read_file(struct tokens *tokens, const char *path, struct fault *fault)
{
    /* Opening a FIFO must not stall the loop. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return fault_set(fault, FAULT_INVALID, "%s", strerror(errno));
    int code = read_open_file(tokens, file, path, fault);
    close(file);
    return code;
}

static void warn_of_weakness(const struct tokens *tokens, const char *path)
{
    if (tokens->count == 0)
        log_line(LOG_LEVEL_WARNING, "%s has no token, so every TCP client is denied", path);
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->all[i].length < SHORT_BYTES)
            log_line(LOG_LEVEL_WARNING,
                     "the token on line %u of %s is short enough to guess: use %d random "
                     "characters or more",
                     tokens->all[i].line, path, SHORT_BYTES);
}

static void assign_users(struct tokens *tokens, const struct tokens *earlier)
{
    tokens->users_made = earlier ? earlier->users_made : 0;
    for (size_t i = 0; i < tokens->count; i++) {
        struct token *token = &tokens->all[i];
        const struct token *same = earlier ? find_text(earlier, token->text, token->length) : NULL;
        token->user_id = same ? same->user_id : FIRST_USER_ID + tokens->users_made++;
    }
}

int tokens_load(struct tokens *tokens, const struct settings *settings,
                const struct tokens *earlier, struct fault *fault)
{
    *tokens = (struct tokens){ 0 };
    const char *path = settings->token_file, *directory = getenv("CREDENTIALS_DIRECTORY");
    char credential[PATH_MAX];
    if (!path && directory && *directory) {
        snprintf(credential, sizeof credential, "%s/tokens", directory);
        path = access(credential, F_OK) == 0 || errno != ENOENT ? credential : NULL;
    }
    if (!path)
        return fault_set(fault, FAULT_INVALID,
                         "tcp needs tokens: set token_file (--token-file), or pass the systemd "
                         "credential \"tokens\"");
    int code = read_file(tokens, path, fault);
    if (!code && !earlier && tokens->count == 0)
        code = fault_set(fault, FAULT_INVALID, "it has no token, and tcp needs one");
    if (code) {
        tokens_release(tokens);
        return fault_set(fault, code, "%s %.200s: %s",
                         settings->token_file ? "token_file" : "the credential", path,
                         fault->message);
    }
    warn_of_weakness(tokens, path);
    assign_users(tokens, earlier);
    return 0;
}

void tokens_release(struct tokens *tokens)
{
    if (tokens->all)
        explicit_bzero(tokens->all, tokens->count * sizeof *tokens->all);
    free(tokens->all);
    *tokens = (struct tokens){ 0 };
}

static bool is_equal(const struct token *one, const struct token *other)
{
    /* Volatile, so that no compiler stops at the first difference. */
    volatile uint64_t difference = one->length ^ other->length;
    for (size_t at = 0; at < TOKEN_MAX_BYTES; at += sizeof(uint64_t)) {
        uint64_t ones, others;
        memcpy(&ones, one->text + at, sizeof ones);
        memcpy(&others, other->text + at, sizeof others);
        difference |= ones ^ others;
    }
    return difference == 0;
}

const struct token *tokens_match(const struct tokens *tokens, const char *text, size_t length)
{
    struct token offered = { .length = length };
    if (length == 0 || length > TOKEN_MAX_BYTES)
        return NULL;
    memcpy(offered.text, text, length);
    const struct token *match = NULL;
    for (size_t i = 0; i < tokens->count; i++)
        if (is_equal(&tokens->all[i], &offered))
            match = &tokens->all[i];
    explicit_bzero(&offered, sizeof offered);
    return match;
}

const struct token *tokens_find_user(const struct tokens *tokens, uint64_t user_id)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->all[i].user_id == user_id)
            return &tokens->all[i];
    return NULL;
}
