/* Messages on standard error, from the loop's thread. */
#ifndef DAEMON_BASE_LOG_H
#define DAEMON_BASE_LOG_H

#include "config/settings.h"

void log_set_level(uint32_t level);

/* Says how many lines found no room while standard error was not read, once it is again. */
void log_report_losses(void);

/* One line of printable text, whatever the arguments hold. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For what a client can cause at will: only so many of these are written in a while. */
void log_limited(enum log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same for peers without a token, who must not crowd out the messages about clients. */
void log_unauthenticated(enum log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
