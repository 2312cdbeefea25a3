#include "tests/faulty/programs.h"

#include "gpu/stages/block.h"

/* Being odd, it visits every thread. A GPU keeps no order among them. */
#define THREAD_STRIDE 197

void PRECISE(host_run_command)(const struct command *command, const struct doorbell *job)
{
    struct partial shared[PROGRAM_THREADS];
    memset(shared, 0xFF, sizeof shared);
    for (uint32_t phase = 0; phase < command_phases(command); phase++)
        for (uint32_t i = 0; i < PROGRAM_THREADS; i++)
            command_run(command, job, phase, (i + 1) * THREAD_STRIDE % PROGRAM_THREADS, shared);
}
