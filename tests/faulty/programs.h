/* Runs programs on the host. programs.c is compiled once for each precision. */
#ifndef TESTS_FAULTY_PROGRAMS_H
#define TESTS_FAULTY_PROGRAMS_H

#include "gpu/stages/program.h"

void host_run_programs_single(const struct programs *programs);
void host_run_programs_double(const struct programs *programs);

#endif
