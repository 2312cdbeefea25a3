/* The daemon's figures in Prometheus's text format. They tell nothing about any one user. */
#ifndef DAEMON_REPORT_METRICS_H
#define DAEMON_REPORT_METRICS_H

#include <stdio.h>

#include "daemon/session/service.h"

void metrics_write(const struct service *service, FILE *stream);

#endif
