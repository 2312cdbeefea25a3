#include "tests/faulty/programs.h"

#include "gpu/stages/block.h"

/* Being odd, it visits every thread. */
#define THREAD_STRIDE 197

static void run_command(const struct command *command)
{
    struct partial shared[PROGRAM_THREADS];
    memset(shared, 0xFF, sizeof shared);
    for (uint32_t phase = 0; phase < command_phases(command); phase++)
        for (uint32_t i = 0; i < PROGRAM_THREADS; i++)
            command_run(command, phase, (i + 1) * THREAD_STRIDE % PROGRAM_THREADS, shared);
}

/* A GPU keeps no order among threads or among programs, so this mixes both. */
void PRECISE(host_run_programs)(const struct programs *programs)
{
    bool has_more = true;
    for (uint32_t round = 0; has_more; round++) {
        has_more = false;
        for (uint32_t program = programs->count; program-- > 0;) {
            uint32_t at = programs->starts[program] + round;
            if (at < programs->starts[program + 1])
                run_command(&programs->commands[at]);
            has_more |= at + 1 < programs->starts[program + 1];
        }
    }
}
