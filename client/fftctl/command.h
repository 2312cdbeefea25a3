/* A command of fftctl. Each has a file of its own, and a row in the table in main.c. */
#ifndef FFTCTL_COMMAND_H
#define FFTCTL_COMMAND_H

#include <stdbool.h>

#define COMMAND_MAX_OPTIONS 32

struct invocation;

struct command_option {
    const char *name;
    const char *placeholder; /* for its value; NULL if it takes none */
    const char *help;
};

struct command {
    const char *name;
    const char *operands; /* as the help shows them */
    int least_operands, most_operands;
    bool operands_end_options; /* the words from the first operand on are another program's */
    const char *summary;
    struct command_option options[COMMAND_MAX_OPTIONS]; /* ends with a NULL name */
    /* Returns the exit status, having reported any failure. */
    int (*run)(const struct invocation *invocation);
};

extern const struct command status_command, top_command, bench_command, exec_command;
extern const struct command spectrum_command, waterfall_command;
extern const struct command fft_command, ifft_command, rfft_command, irfft_command;
extern const struct command dct_command, idct_command, dst_command, idst_command;

#endif
