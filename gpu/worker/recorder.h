/* Turns a job into a program. The ops and the copies make their usual calls, to a backend that only
 * writes them down, so a program needs no code of its own for any op. */
#ifndef GPU_WORKER_RECORDER_H
#define GPU_WORKER_RECORDER_H

#include "gpu/queue/job.h"

/* The device memory that a job's program works in. It reads the recipe's cut and route. */
uint64_t recorder_memory_bytes(const struct recipe *recipe);

/* A bound on its commands, for a job of so many chunks that keeps its steps whole. */
uint64_t recorder_most_commands(const struct chain *chain, uint64_t chunks);

/* Writes the program, and returns the end of its commands. */
struct command *recorder_record(const struct job *job, const void *named_window, char *memory,
                                struct command *commands);

#endif
