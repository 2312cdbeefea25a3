/* What the benchmark's programs share: flags, a clock, and ending on the first failure. Each prints
 * one JSON object when it succeeds. */
#ifndef BENCH_PROGRAM_H
#define BENCH_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Exactly one of the three targets is set. A target keeps its value if the flag is not given. */
struct flag {
    const char *name;
    const char **text;
    uint64_t *number; /* 1 or more */
    bool *present;
};

/* `flags` ends with a zeroed entry. Anything else on the command line, but for --paced, ends the
 * program. */
void program_read_flags(int argc, char **argv, const struct flag *flags);

/* Whether there is a run number `run`, of at most `runs`. With --paced the parent decides, so that
 * programs can take turns or start together: this prints a newline, reads the time at which to
 * start, in nanoseconds, and sleeps until then. The end of the input ends the runs. */
bool program_await_turn(uint64_t run, uint64_t runs);

/* Prints the cause and exits with status 1. Any thread may call it. */
_Noreturn void program_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory, or the program ends. Release it with free(). */
void *program_allocate(size_t count, size_t size);

/* On the monotonic clock. */
double program_seconds(void);

/* Ends the program unless `error`, which is relative, is within `tolerance`. */
void program_judge(double error, double tolerance, const char *what, uint64_t position);

/* Prints `"key": [...], ` into an open JSON object. */
void program_print_times(const char *key, const double *seconds, size_t count);

#endif
