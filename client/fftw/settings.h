/* The environment's settings, and the report at exit. */
#ifndef CLIENT_FFTW_SETTINGS_H
#define CLIENT_FFTW_SETTINGS_H

#include "client/offload/offload.h"

/* The first call starts the rule, so a process that makes no FFTW call pays nothing. */
const struct offload_settings *settings_get(void);

#endif
