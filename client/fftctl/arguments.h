/* The command line. A function that returns int returns 0, or reports and returns EXIT_USAGE. */
#ifndef FFTCTL_ARGUMENTS_H
#define FFTCTL_ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>

#include "client/fftctl/command.h"

/* The strings point into argv. */
struct invocation {
    const struct command *command;
    const char *address; /* NULL: the library's default */
    bool help, version;
    char **operands;
    int operand_count;
    const char *values[COMMAND_MAX_OPTIONS];
};

/* Reads the words after argv[0]. With no `command` yet it stops at the first operand, which is the
 * command's name; with one, options and operands may come in any order. */
int arguments_read(struct invocation *invocation, int argc, char **argv);

/* Lists the options of `command`, which may be NULL, and those that every command takes. */
void arguments_print_help(const struct command *command);

/* The value of one of the command's options: NULL if it is absent, "" if it takes none. */
const char *arguments_option(const struct invocation *invocation, const char *name);

/* The rest read an option's value. An absent option changes nothing. */

int arguments_integer(const struct invocation *invocation, const char *name, int64_t least,
                      int64_t most, int64_t *value);

/* A list of up to `capacity`, such as "0,1". */
int arguments_integers(const struct invocation *invocation, const char *name, int64_t least,
                       int64_t most, int64_t *values, uint32_t capacity, uint32_t *count);

/* A number above 0. */
int arguments_positive(const struct invocation *invocation, const char *name, double *value);

/* Any number, which may end in k, M or G. */
int arguments_number(const struct invocation *invocation, const char *name, double *value);

/* Its place among `choices`, such as "mean|max". */
int arguments_choice(const struct invocation *invocation, const char *name, const char *choices,
                     unsigned *index);

#endif
