/* Values from the daemon's status, and their text for people. A missing number reads as 0. */
#ifndef FFTCTL_CELL_H
#define FFTCTL_CELL_H

#include <jansson.h>
#include <stdio.h>

struct cell {
    char text[32];
};

double number_at(const json_t *object, const char *key);

/* Prints a string that others chose, with '?' for each control character. */
void print_text_at(FILE *stream, const json_t *object, const char *key);

struct cell cell_count(double count);
struct cell cell_bytes(double bytes);
struct cell cell_rate(double bytes_per_s);
struct cell cell_duration(double ns); /* "-" for 0 */

/* Of a client or a user: the name, the uid if this host has none, or the token's line. */
struct cell cell_user(const json_t *holder);

#endif
