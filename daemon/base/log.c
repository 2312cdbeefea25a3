#include "daemon/base/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "daemon/base/log_writer.h"
#include "protocol/common/clock.h"
#include "protocol/common/text.h"

#define BURST_LINES 20
#define BURST_NS (10 * NS_PER_S)

static uint32_t least_severe = LOG_LEVEL_INFO;
static uint64_t lost_lines;

void log_set_level(uint32_t level)
{
    least_severe = level;
}

/* The variable is inherited, so it counts only if it names this very stream. */
static bool is_journal(void)
{
    const char *named = getenv("JOURNAL_STREAM");
    struct stat stream;
    if (!named || fstat(STDERR_FILENO, &stream) != 0)
        return false;
    char actual[64];
    snprintf(actual, sizeof actual, "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return strcmp(named, actual) == 0;
}

__attribute__((format(printf, 2, 0))) static void write_line(enum log_level level,
                                                             const char *format, va_list arguments)
{
    static const int priorities[] = { LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG };
    static const char *const labels[] = { "error: ", "warning: ", "", "debug: " };
    char raw[1024], text[sizeof raw], line[sizeof raw + 32];
    vsnprintf(raw, sizeof raw, format, arguments);
    text_copy_printable(text, sizeof text, raw, strlen(raw));
    if (is_journal())
        snprintf(line, sizeof line, "<%d>%s\n", priorities[level], text);
    else
        snprintf(line, sizeof line, "fftd: %s%s\n", labels[level], text);
    lost_lines += !log_writer_add(line);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level > least_severe)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}

void log_report_losses(void)
{
    uint64_t count = lost_lines;
    if (count == 0 || !log_writer_is_idle())
        return;
    lost_lines = 0;
    log_line(LOG_LEVEL_WARNING, "left out %" PRIu64 " messages while the log was not read", count);
}

struct burst {
    const char *subject;
    uint64_t start, lines;
};

static bool is_within(struct burst *burst)
{
    uint64_t now = clock_ns();
    if (burst->lines == 0 || now - burst->start > BURST_NS) {
        if (burst->lines > BURST_LINES)
            log_line(LOG_LEVEL_WARNING, "left out %" PRIu64 " messages about %s",
                     burst->lines - BURST_LINES, burst->subject);
        burst->start = now;
        burst->lines = 0;
    }
    return ++burst->lines <= BURST_LINES;
}

void log_limited(enum log_level level, const char *format, ...)
{
    static struct burst burst = { .subject = "clients" };
    if (level > least_severe || !is_within(&burst))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}

void log_unauthenticated(enum log_level level, const char *format, ...)
{
    static struct burst burst = { .subject = "peers without a token" };
    if (level > least_severe || !is_within(&burst))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}
