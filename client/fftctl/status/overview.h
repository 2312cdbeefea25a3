/* The daemon's status, and the parts of its text that `status` and `top` share. */
#ifndef FFTCTL_OVERVIEW_H
#define FFTCTL_OVERVIEW_H

#include "client/fftctl/status/cell.h"

/* Asks over a connection of its own. Returns 0 or an fftd_error; the caller frees `json`. */
int overview_fetch(const char *address, char **json);

/* NULL if it is not JSON. */
json_t *overview_parse(const char *json);

void overview_print_summary(FILE *stream, const json_t *status);
void overview_print_usage(FILE *stream, const json_t *status);

/* The last column of figures, which differs between the commands. */
struct client_column {
    const char *heading;
    struct cell (*cell)(const json_t *client, const void *context);
    const void *context;
};
void overview_print_clients(FILE *stream, const json_t *status, struct client_column column);

#endif
