/* Turns a job into a program. The ops and the copies make their usual calls, to a backend that only
 * writes them down, so a program needs no code of its own for any op. */
#ifndef GPU_WORKER_RECORDER_H
#define GPU_WORKER_RECORDER_H

#include "gpu/queue/job.h"

/* Sets the recipe's `program` from its chain and its cut. */
void recorder_lay_out(struct recipe *recipe);

/* A bound on its commands, for a job of so many chunks that keeps its steps whole. */
uint64_t recorder_most_commands(const struct chain *chain, uint64_t chunks);

/* Whether its program would serve any job of the same spec and named window. */
bool recorder_can_repeat(const struct job *job);

/* Writes the program, and returns the count of its commands. */
uint32_t recorder_record(const struct job *job, const void *named_window, char *memory,
                         struct mailbox *mailbox);

/* Whether a program can do all of its stages and copies. */
bool recorder_can_record(const struct chain *chain);

#endif
