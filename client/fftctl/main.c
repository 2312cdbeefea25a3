#include <fcntl.h>
#include <fftd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/report.h"

static const struct command *const commands[] = {
    &status_command,   &top_command,       &fft_command,   &ifft_command, &rfft_command,
    &irfft_command,    &dct_command,       &idct_command,  &dst_command,  &idst_command,
    &spectrum_command, &waterfall_command, &bench_command, &exec_command, NULL,
};

static void print_help(const struct command *command)
{
    if (command) {
        printf("Usage: fftctl %s [OPTION]... %s\n%s.\n", command->name, command->operands,
               command->summary);
    } else {
        puts("Usage: fftctl [OPTION]... COMMAND\n"
             "Talks to the fftd daemon. \"fftctl COMMAND --help\" lists a command's options.\n\n"
             "Commands:");
        for (const struct command *const *each = commands; *each; each++) {
            char usage[64];
            snprintf(usage, sizeof usage, "%s %s", (*each)->name, (*each)->operands);
            printf("  %-26s%s\n", usage, (*each)->summary);
        }
    }
    arguments_print_help(command);
}

static int read_command(struct invocation *invocation)
{
    for (const struct command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, invocation->operands[0]) == 0) {
            invocation->command = *each;
            return arguments_read(invocation, invocation->operand_count, invocation->operands);
        }
    }
    return report_usage("unknown command \"%s\"", invocation->operands[0]);
}

static int dispatch(int argc, char **argv)
{
    struct invocation invocation = { 0 };
    if (arguments_read(&invocation, argc, argv) ||
        (invocation.operand_count && read_command(&invocation)))
        return EXIT_USAGE;
    const struct command *command = invocation.command;
    if (invocation.help) {
        print_help(command);
        return EXIT_SUCCESS;
    }
    if (invocation.version) {
        printf("fftctl %s\n", fftd_version());
        return EXIT_SUCCESS;
    }
    if (!command)
        return report_usage("a command is missing");
    if (invocation.operand_count < command->least_operands)
        return report_usage("%s needs %s", command->name, command->operands);
    if (invocation.operand_count > command->most_operands)
        return report_usage("unexpected argument \"%s\"",
                            invocation.operands[command->most_operands]);
    return command->run(&invocation);
}

/* A file opened later would take the number of a closed standard stream, and get its text. So each
 * is held by a descriptor on which reading and writing fail, as they would have. */
static bool hold_closed_streams(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 &&
            open("/dev/null", (number == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) < 0)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    if (!hold_closed_streams())
        return report_errno("/dev/null");
    setvbuf(stderr, NULL, _IOLBF, 0); /* keeps the lines of parallel runs whole */
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return report_errno("standard output");
    return status;
}
