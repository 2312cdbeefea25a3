#include "config/file.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "protocol/common/macros.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_LINE_BYTES 8192
#define MAX_SHOWN_PATH_BYTES 160
#define BLANKS " \t\f\v"
#define COMMENT_MARKS "#;"

struct parser {
    struct settings *settings;
    struct fault *fault;
    char *rest; /* of the file's text */
    unsigned line_number;
    unsigned set_on_line[KEYS_CAPACITY];
    bool failed;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

static bool is_blank_or_comment(const char *text)
{
    text += strspn(text, BLANKS);
    return !*text || strchr(COMMENT_MARKS, *text);
}

static int check_text(const char *text, size_t size, struct fault *fault)
{
    if (size > MAX_FILE_BYTES)
        return fault_set(fault, FAULT_INVALID, "is over 1 MiB, too large for a config file");
    bool marked = starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff");
    bool wide = size >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3];
    if (marked || wide)
        return fault_set(fault, FAULT_INVALID, "is saved as UTF-16: save it as UTF-8");
    if (strlen(text) < size)
        return fault_set(fault, FAULT_INVALID,
                         "has a NUL byte at offset %zu, so it is not a text file", strlen(text));
    return 0;
}

/* `text` is zeroed, with room for two bytes more than the largest file. */
static int read_text(const char *path, char *text, struct fault *fault)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return fault_set(fault, FAULT_INVALID, "%s", strerror(errno));
    size_t size = fread(text, 1, MAX_FILE_BYTES + 1, stream);
    int error = ferror(stream) ? errno : 0;
    fclose(stream);
    if (error)
        return fault_set(fault, FAULT_INVALID, "%s", strerror(error));
    return check_text(text, size, fault);
}

/* Editors and web pages leave characters that nobody sees. A BOM comes again mid-file when files
 * are joined. */
static void clean_invisible(char *text)
{
    char *target = text;
    while (*text) {
        if (starts_with(text, "\xef\xbb\xbf") || starts_with(text, "\xe2\x80\x8b")) {
            text += 3; /* a BOM or a zero-width space */
        } else if (starts_with(text, "\xc2\xa0")) {
            text += 2; /* a no-break space */
            *target++ = ' ';
        } else {
            *target++ = *text++;
        }
    }
    *target = '\0';
}

/* inih does not report a section's header, and ignores whatever follows one on its line. */
static int check_header(char *line, struct fault *fault)
{
    char *name = skip_blanks(line + 1);
    char *end = strncasecmp(name, "fftd", 4) == 0 ? skip_blanks(name + 4) : NULL;
    if (!end || *end != ']')
        return fault_set(fault, FAULT_INVALID, "unknown section %.60s: the only one is [fftd]",
                         line);
    if (!is_blank_or_comment(end + 1))
        return fault_set(fault, FAULT_INVALID, "text follows [fftd]: put it on a line of its own");
    return 0;
}

static int check_line(char *line, int capacity, struct fault *fault)
{
    /* inih wants room for a line end too. */
    if (strlen(line) + 3 > (size_t)capacity)
        return fault_set(fault, FAULT_INVALID, "the line is longer than %d bytes", capacity - 3);
    return *line == '[' ? check_header(line, fault) : 0;
}

/* Feeds inih one line, without the indentation that it would take for a continued value. */
static char *next_line(char *buffer, int capacity, void *context)
{
    struct parser *parser = context;
    if (parser->failed || !*parser->rest)
        return NULL;
    char *end = parser->rest + strcspn(parser->rest, "\r\n");
    char *line = skip_blanks(parser->rest);
    parser->line_number++;
    parser->rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    if (is_blank_or_comment(line))
        line = end;
    parser->failed = check_line(line, capacity, parser->fault) != 0;
    return parser->failed ? NULL : memcpy(buffer, line, strlen(line) + 1);
}

/* Cuts the quotes and the comment from `*value`, in place. */
static int trim_value(const struct key *key, char **value, struct fault *fault)
{
    static const char *const quotes[][2] = {
        { "\"", "\"" }, { "'", "'" }, { "\u201c", "\u201d" }, { "\u2018", "\u2019" }
    };
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        if (!starts_with(*value, quotes[i][0]))
            continue;
        *value += strlen(quotes[i][0]);
        char *closing = strstr(*value, quotes[i][1]);
        if (!closing)
            return fault_set(fault, FAULT_INVALID, "the closing quote is missing");
        if (!is_blank_or_comment(closing + strlen(quotes[i][1])))
            return fault_set(fault, FAULT_INVALID, "text follows the closing quote");
        *closing = '\0';
        return 0;
    }
    char *end = *value + strcspn(*value, COMMENT_MARKS);
    if (key->type->is_path && *end && end > *value && !isspace((unsigned char)end[-1]))
        return fault_set(fault, FAULT_INVALID,
                         "'%c' is ambiguous: quote the value, or put a space before the comment",
                         *end);
    while (end > *value && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return 0;
}

static int refuse_key(const char *name, struct fault *fault)
{
    const struct key *nearest = keys_nearest(name, strlen(name));
    if (nearest)
        return fault_set(fault, FAULT_INVALID, "unknown key \"%.64s\"; did you mean %s?", name,
                         nearest->name);
    return fault_set(fault, FAULT_INVALID, "unknown key \"%.64s\"; fftd --help lists them", name);
}

static int set_key(struct parser *parser, const char *name, const char *raw_value)
{
    struct fault *fault = parser->fault;
    const struct key *key = keys_find(name, strlen(name));
    if (!key)
        return refuse_key(name, fault);
    unsigned *set_on_line = &parser->set_on_line[key - keys];
    if (*set_on_line && !key->type->repeatable)
        return fault_set(fault, FAULT_INVALID, "%s: already set on line %u", key->name,
                         *set_on_line);
    *set_on_line = parser->line_number;

    char copy[MAX_LINE_BYTES], *value = copy;
    snprintf(copy, sizeof copy, "%s", raw_value);
    if (trim_value(key, &value, fault) || key_set(key, value, parser->settings, fault))
        return fault_set(fault, fault->code, "%s: %s", key->name, fault->message);
    return 0;
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct parser *parser = context;
    parser->failed = set_key(parser, name, value) != 0;
    return !parser->failed;
}

static int parse(struct parser *parser)
{
#ifdef INIH_HAS_OPTIONS
    ini_max_line = MAX_LINE_BYTES;
    ini_allow_inline_comments = false; /* it would cut a quoted value at a ';' */
#endif
    clean_invisible(parser->rest);
    int bad_line = ini_parse_stream(next_line, parser, on_pair, parser);
    if (bad_line < 0)
        return fault_no_memory(parser->fault);
    /* inih reads on past a line that it cannot split, so that error may be the earlier one. */
    if (bad_line && (!parser->failed || (unsigned)bad_line < parser->line_number)) {
        parser->line_number = (unsigned)bad_line;
        return fault_set(parser->fault, FAULT_INVALID,
                         "expected KEY = VALUE, or a comment that starts with '#'");
    }
    return parser->failed ? parser->fault->code : 0;
}

/* Shortens a long path from the left, so that the cause still fits in the message. */
static int locate(const char *path, unsigned line_number, struct fault *fault)
{
    size_t cut = strlen(path) > MAX_SHOWN_PATH_BYTES ? strlen(path) - MAX_SHOWN_PATH_BYTES : 0;
    char line[16] = "";
    if (line_number)
        snprintf(line, sizeof line, ":%u", line_number);
    return fault_set(fault, fault->code, "%s%s%s: %s", cut ? "..." : "", path + cut, line,
                     fault->message);
}

int file_apply(const char *path, struct settings *settings, bool given[KEYS_CAPACITY],
               struct fault *fault)
{
    char *text = calloc(1, MAX_FILE_BYTES + 2);
    if (!text)
        return fault_no_memory(fault);
    struct parser parser = { .settings = settings, .fault = fault, .rest = text };
    bool failed = read_text(path, text, fault) || parse(&parser);
    free(text);
    for (size_t i = 0; i < key_count; i++)
        given[i] |= parser.set_on_line[i] != 0;
    return failed ? locate(path, parser.line_number, fault) : 0;
}
