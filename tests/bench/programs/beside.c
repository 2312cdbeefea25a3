/* Times small jobs on cuFFT, in mapped memory, beside another thread of the same process.
 *
 *     bench_cufft_beside --spec TEXT --milliseconds N --bulk SPEC [--runs N] [--seed N]
 *     bench_cufft_beside --spec TEXT --milliseconds N --pin BYTES [--seed N]
 *
 * With --bulk the other thread fills the link. With --pin it arrives as arrival.h describes, and
 * each of the two runs ends with its phase. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/programs/arrival.h"
#include "tests/bench/programs/program.h"

#define HEAD_START_US 10000

struct pair {
    struct series small, bulk;
    struct arrival arrival;
    uint64_t run;
};

static void *disturb(void *context)
{
    struct pair *pair = context;
    if (pair->bulk.workload.spec_text) {
        series_run(&pair->bulk);
        return NULL;
    }
    usleep(HEAD_START_US);
    arrival_run(&pair->arrival, pair->run);
    pair->small.should_stop = true;
    return NULL;
}

static void open_pair(struct pair *pair)
{
    struct series *small = &pair->small, *bulk = &pair->bulk;
    bulk->workload.seed = pair->arrival.seed = ~small->workload.seed;
    if (bulk->workload.spec_text) {
        bulk->milliseconds = small->milliseconds;
        bulk->most_runs = small->most_runs;
        series_open(bulk);
    } else {
        small->most_runs = ARRIVAL_PHASES;
    }
    series_open(small);
}

static void finish_pair(struct pair *pair)
{
    printf("{\"neighbour\": {");
    if (pair->bulk.workload.spec_text) {
        series_print(&pair->bulk);
        series_close(&pair->bulk);
    } else {
        arrival_finish(&pair->arrival);
    }
    printf("}, ");
    series_print(&pair->small);
    series_close(&pair->small);
    puts("}");
}

int main(int argc, char **argv)
{
    static struct pair pair = {
        .small = { .workload = { .buffer_count = 4, .seed = 1, .is_mapped = true },
                   .depth = 1,
                   .most_runs = 1 },
        .bulk = { .workload = { .buffer_count = 16 }, .depth = 4 },
    };
    struct series *small = &pair.small;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "spec", .text = &small->workload.spec_text },
                                              { "seed", .number = &small->workload.seed },
                                              { "milliseconds", .number = &small->milliseconds },
                                              { "runs", .number = &small->most_runs },
                                              { "bulk", .text = &pair.bulk.workload.spec_text },
                                              { "pin", .number = &pair.arrival.pinned_bytes },
                                              { 0 } });
    if (!pair.bulk.workload.spec_text == !pair.arrival.pinned_bytes)
        program_fail("give either --bulk or --pin");
    open_pair(&pair);
    for (; program_await_turn(pair.run, small->most_runs); pair.run++) {
        pthread_t neighbour;
        if (pthread_create(&neighbour, NULL, disturb, &pair) != 0)
            program_fail("cannot start a thread");
        series_run(small);
        pthread_join(neighbour, NULL);
    }
    finish_pair(&pair);
    return EXIT_SUCCESS;
}
