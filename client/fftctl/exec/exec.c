/* Runs a program with the FFTW stand-in preloaded. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/module.h"
#include "client/fftctl/report.h"
#include "client/offload/offload.h"

/* As in a shell. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* It goes last, so that a sanitizer's runtime or an allocator keeps its place. */
static int preload(const char *library)
{
    if (strpbrk(library, " :"))
        return report_failure("cannot preload %s: its path has a space or a colon", library);
    const char *others = getenv("LD_PRELOAD");
    char *list;
    if (asprintf(&list, "%s%s%s", others ? others : "", others && *others ? ":" : "", library) < 0)
        return report_errno("LD_PRELOAD");
    int status = setenv("LD_PRELOAD", list, 1) == 0 ? 0 : report_errno("LD_PRELOAD");
    free(list);
    return status;
}

static int run(const struct invocation *invocation)
{
    struct offload_settings settings;
    const char *mistake = offload_read_environment(&settings);
    if (mistake)
        return report_usage("%s", mistake);
    char library[MODULE_PATH_BYTES];
    if (!module_path(FFTCTL_FFTW_LIBRARY, library))
        return EXIT_FAILURE;
    if (access(library, R_OK) != 0)
        return report_failure("cannot read %s: %s. Debian's package for it is libfftd-fftw0.",
                              library, strerror(errno));
    if (preload(library))
        return EXIT_FAILURE;
    if (invocation->address && setenv("FFTD_ADDRESS", invocation->address, 1) != 0)
        return report_errno("FFTD_ADDRESS");
    execvp(invocation->operands[0], invocation->operands);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    report_errno(invocation->operands[0]);
    return status;
}

const struct command exec_command = {
    .name = "exec",
    .operands = "-- PROGRAM [ARG]...",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .operands_end_options = true,
    .summary = "Run a program with its FFTW calls served",
    .run = run,
};
