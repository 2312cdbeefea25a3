/* Messages for the user. Those that end a command return its exit status. */
#ifndef FFTCTL_REPORT_H
#define FFTCTL_REPORT_H

#include <stdio.h>

#define EXIT_USAGE 2

#define REPORT_FORMAT __attribute__((format(printf, 1, 2)))

/* Each prints one line on standard error. */
void report_warning(const char *format, ...) REPORT_FORMAT;
int report_failure(const char *format, ...) REPORT_FORMAT; /* EXIT_FAILURE */
int report_usage(const char *format, ...) REPORT_FORMAT;   /* EXIT_USAGE */

/* Shows a line on the terminal until the next such line or message. "" erases it. */
void report_passing(const char *line);

/* Reports errno for a file, and returns EXIT_FAILURE. */
int report_errno(const char *path);

/* Takes what a call into libfftd returned: 0 stays 0, and an error is reported. */
int report_library(int error);

/* Prints text that others chose, with '?' for each control character. */
void report_text(FILE *stream, const char *text);

#endif
