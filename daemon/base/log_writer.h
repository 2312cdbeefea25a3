/* Writes to standard error on a thread of its own, so that a pipe or a terminal that nobody reads
 * cannot stop the loop. Before its start and after its stop, lines are written directly. */
#ifndef DAEMON_BASE_LOG_WRITER_H
#define DAEMON_BASE_LOG_WRITER_H

#include "protocol/fault.h"

int log_writer_start(struct fault *fault);

/* Gives the lines that are left a moment to be written. */
void log_writer_stop(void);

/* False if there is no room for it. While the reader keeps up, it returns once the line is written,
 * so that the log never lags behind what clients see. */
bool log_writer_add(const char *line);

bool log_writer_is_idle(void);

#endif
