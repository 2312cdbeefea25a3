#ifndef DAEMON_REPORT_PROBE_REPORT_H
#define DAEMON_REPORT_PROBE_REPORT_H

#include "config/settings.h"

/* Measures the devices that the settings name, and prints their ceilings. */
int probe_report(const struct settings *settings, FILE *stream, struct fault *fault);

#endif
