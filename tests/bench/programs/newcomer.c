/* A client that arrives as arrival.h describes, with a turn for each phase.
 *
 *     bench_newcomer --pin BYTES [--seed N] */
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/arrival.h"
#include "tests/bench/programs/program.h"

int main(int argc, char **argv)
{
    static struct arrival arrival = { .seed = 1 };
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "pin", .number = &arrival.pinned_bytes },
                                              { "seed", .number = &arrival.seed },
                                              { 0 } });
    if (!arrival.pinned_bytes)
        program_fail("--pin is missing");
    for (uint64_t phase = 0; program_await_turn(phase, ARRIVAL_PHASES); phase++)
        arrival_run(&arrival, phase);

    printf("{");
    arrival_finish(&arrival);
    puts("}");
    return EXIT_SUCCESS;
}
