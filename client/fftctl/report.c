#include "client/fftctl/report.h"

#include <ctype.h>
#include <errno.h>
#include <fftd.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void report_text(FILE *stream, const char *text)
{
    for (; *text; text++)
        fputc(iscntrl((unsigned char)*text) ? '?' : *text, stream);
}

void report_passing(const char *line)
{
    static int shown;
    if (!shown && !*line)
        return;
    fprintf(stderr, "\r%-*s\r", shown, line);
    fflush(stderr);
    shown = (int)strlen(line);
}

__attribute__((format(printf, 1, 0))) static void print_line(const char *format, va_list arguments,
                                                             const char *ending)
{
    char message[2 * PATH_MAX];
    vsnprintf(message, sizeof message, format, arguments);
    report_passing("");
    fputs("fftctl: ", stderr);
    report_text(stderr, message);
    fprintf(stderr, "%s\n", ending);
}

void report_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments, "");
    va_end(arguments);
}

int report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments, "");
    va_end(arguments);
    return EXIT_FAILURE;
}

int report_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments, " (see fftctl --help)");
    va_end(arguments);
    return EXIT_USAGE;
}

int report_errno(const char *path)
{
    return report_failure("%s: %s", path, strerror(errno));
}

int report_library(int error)
{
    return error ? report_failure("%s", fftd_last_error()) : 0;
}
