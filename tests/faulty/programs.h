/* Runs a program's command on the host. programs.c is compiled once for each precision. */
#ifndef TESTS_FAULTY_PROGRAMS_H
#define TESTS_FAULTY_PROGRAMS_H

#include "gpu/stages/program.h"

void host_run_command_single(const struct command *command, const struct doorbell *job);
void host_run_command_double(const struct command *command, const struct doorbell *job);

#endif
