#include "tests/bench/programs/program.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_FLAGS 24
#define NS_PER_S 1000000000

static bool is_paced;

static uint64_t read_number(const char *name, const char *text)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || number == 0)
        program_fail("--%s: '%s' is not a whole number above 0", name, text);
    return number;
}

void program_read_flags(int argc, char **argv, const struct flag *flags)
{
    struct flag all[MAX_FLAGS + 1] = { { "paced", .present = &is_paced } };
    struct option options[MAX_FLAGS + 1] = { 0 };
    for (size_t i = 0; all[i].name; i++) {
        assert(i < MAX_FLAGS);
        options[i].name = all[i].name;
        options[i].has_arg = all[i].present ? no_argument : required_argument;
        all[i + 1] = flags[i];
    }
    int found, index;
    while ((found = getopt_long(argc, argv, "", options, &index)) != -1) {
        if (found != 0)
            program_fail("the command line is wrong");
        const struct flag *flag = &all[index];
        if (flag->text)
            *flag->text = optarg;
        else if (flag->number)
            *flag->number = read_number(flag->name, optarg);
        else if (flag->present)
            *flag->present = true;
    }
    if (optind < argc)
        program_fail("'%s' is not a flag", argv[optind]);
}

bool program_await_turn(uint64_t run, uint64_t runs)
{
    if (!is_paced)
        return run < runs;
    putchar('\n');
    fflush(stdout);
    char line[32];
    if (!fgets(line, sizeof line, stdin))
        return false;
    if (run >= runs)
        program_fail("--paced: there are more turns than runs");
    long long start = strtoll(line, NULL, 10);
    struct timespec time = { start / NS_PER_S, start % NS_PER_S };
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
    return true;
}

void program_fail(const char *format, ...)
{
    /* Never unlocked, so that only the first thread to fail is heard. */
    flockfile(stderr);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}

void *program_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        program_fail("no memory for %zu items of %zu bytes", count, size);
    return memory;
}

double program_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void program_judge(double error, double tolerance, const char *what, uint64_t position)
{
    if (!(error <= tolerance))
        program_fail("wrong result: %s %" PRIu64 " has a relative error of %.3g", what, position,
                     error);
}

void program_print_times(const char *key, const double *seconds, size_t count)
{
    printf("\"%s\": [", key);
    for (size_t i = 0; i < count; i++)
        printf("%s%.9f", i ? ", " : "", seconds[i]);
    printf("], ");
}
