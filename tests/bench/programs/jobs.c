/* Times runs of many jobs, as series.h describes: through libfftd as bench_jobs, and in this
 * process as bench_cufft_jobs and bench_fftw_jobs.
 *
 *     bench_jobs --spec TEXT [--jobs N] [--milliseconds N] [--buffers N] [--depth N] [--runs N]
 *                [--seed N] [--inline] [--blocking] [--more] [--stream] [--copy-threads N]
 *                [--connections N]
 *     bench_cufft_jobs ... [--mapped]
 *     bench_fftw_jobs ... [--threads N] [--planning-ms N]
 *
 * By default each job has a buffer of its own, and all are in flight. SIGUSR1 ends a run's time. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/program.h"
#include "tests/bench/programs/series.h"

static struct series series = { .workload = { .seed = 1 }, .jobs = 1, .most_runs = 1 };

static void stop_run(int number)
{
    (void)number;
    series.should_stop = true;
}

int main(int argc, char **argv)
{
    struct workload *workload = &series.workload;
    struct fftd_options *options = &workload->options;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "spec", .text = &workload->spec_text },
                                              { "buffers", .number = &workload->buffer_count },
                                              { "seed", .number = &workload->seed },
                                              { "inline", .present = &workload->is_inline },
                                              { "blocking", .present = &workload->is_blocking },
                                              { "more", .present = &workload->has_more },
                                              { "stream", .present = &workload->is_stream },
                                              { "copy-threads", .number = &options->copy_threads },
                                              { "connections", .number = &options->connections },
                                              { "mapped", .present = &workload->is_mapped },
                                              { "threads", .number = &workload->threads },
                                              { "planning-ms", .number = &workload->planning_ms },
                                              { "jobs", .number = &series.jobs },
                                              { "milliseconds", .number = &series.milliseconds },
                                              { "depth", .number = &series.depth },
                                              { "runs", .number = &series.most_runs },
                                              { 0 } });
    if (!workload->buffer_count)
        workload->buffer_count = series.jobs;
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stop_run, .sa_flags = SA_RESTART }, NULL);

    series_open(&series);
    while (program_await_turn(series.run_count, series.most_runs))
        series_run(&series);

    printf("{");
    series_print(&series);
    puts("}");
    series_close(&series);
    return EXIT_SUCCESS;
}
