#include "client/fftw/serve.h"

#include <errno.h>
#include <stdlib.h>

#include "client/fftw/blocks.h"
#include "client/fftw/connection.h"
#include "client/fftw/settings.h"
#include "client/fftw/thread.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define SCRATCH_ALIGNMENT 256
/* A larger job's first run wins even with the daemon's allocations in it. */
#define MOST_WARM_RUN_BYTES (64 * MIB)

/* A result in place waits in scratch memory until it is whole, so that a daemon which dies half way
 * leaves the input for the CPU. */
static bool output_needs_scratch(const struct job *job, bool is_in_place)
{
    return is_in_place || !job->output.is_dense;
}

static size_t scratch_input_bytes(const struct job *job)
{
    return job->input.is_dense ? 0 : round_up(job->input.bytes, SCRATCH_ALIGNMENT);
}

static int take_scratch(fftd_client *client, const struct job *job, bool is_in_place,
                        struct scratch *scratch)
{
    size_t bytes = scratch_input_bytes(job);
    if (output_needs_scratch(job, is_in_place))
        bytes += job->output.bytes;
    return bytes ? scratch_take(client, bytes, scratch) : 0;
}

static bool means_no_daemon(int code)
{
    return code == FFTD_UNREACHABLE || code == FFTD_DISCONNECTED || code == FFTD_STOPPING ||
           code == FFTD_DEVICE_LOST || code == FFTD_PROTOCOL || code == FFTD_DENIED;
}

/* `client` is NULL if connecting failed. */
static void note_failure(const struct job *job, enum offload_route route, const fftd_client *client,
                         int code)
{
    offload_failed(job->key, route, !client || means_no_daemon(code) ? fftd_last_error() : NULL);
}

static int run_job(fftd_client *client, const struct job *job, void *input, void *output,
                   char *scratch)
{
    bool scatters = output_needs_scratch(job, input == output);
    void *from = job->input.is_dense ? blocks_locate(client, input, job->input.bytes) : scratch;
    void *to = scatters ? scratch + scratch_input_bytes(job)
                        : blocks_locate(client, output, job->output.bytes);
    if (!job->input.is_dense)
        copy_gather(&job->input, input, from);
    int code = fftd_run(client, &job->spec, from, to);
    if (!code && scatters)
        copy_scatter(&job->output, to, output);
    if (code && !means_no_daemon(code)) {
        blocks_distrust(input);
        blocks_distrust(output);
    }
    return code;
}

static bool run_on_daemon(const struct job *job, void *input, void *output)
{
    uint64_t start_ns = clock_ns();
    fftd_client *client;
    struct scratch scratch = { 0 };
    int code = connection_get(&client);
    if (!code)
        code = take_scratch(client, job, input == output, &scratch);
    if (!code)
        code = run_job(client, job, input, output, scratch.memory);
    if (code)
        note_failure(job, OFFLOAD_DAEMON, client, code);
    else
        offload_record(job->key, OFFLOAD_DAEMON, clock_ns() - start_ns);
    scratch_return(client, scratch, code != 0);
    return code == 0;
}

/* A run on zeros also makes the staging buffer and the device's memory, which would otherwise count
 * against the first trial. */
static int warm_one(fftd_client *client, const struct job *job)
{
    size_t bytes = job->input.bytes + job->output.bytes;
    char *zeros = bytes <= MOST_WARM_RUN_BYTES ? calloc(1, bytes) : NULL;
    fftd_plan *plan = NULL;
    int code = zeros ? fftd_run(client, &job->spec, zeros, zeros + job->input.bytes)
                     : fftd_plan_create(client, &job->spec, &plan);
    fftd_plan_destroy(plan);
    free(zeros);
    return code;
}

static void *warm(void *argument)
{
    struct job *job = argument, inverse;
    fftd_client *client;
    struct scratch scratch = { 0 };
    int code = connection_get(&client);
    if (!code)
        code = warm_one(client, job);
    if (!code && job_invert(job, &inverse)) {
        fftd_plan *plan = NULL;
        code = fftd_plan_create(client, &inverse.spec, &plan);
        fftd_plan_destroy(plan);
    }
    if (!code)
        code = take_scratch(client, job, job->is_in_place, &scratch);
    if (code) {
        note_failure(job, OFFLOAD_WARM, client, code);
    } else {
        scratch_return(client, scratch, false);
        offload_warmed(job->key);
    }
    free(job);
    return NULL;
}

/* The thread gets a copy of the job, since the program may destroy its plan meanwhile. */
static void start_warming(const struct job *job)
{
    pthread_t thread;
    struct job *copy = malloc(sizeof *copy);
    if (copy)
        *copy = *job;
    if (copy && thread_start(&thread, warm, copy)) {
        pthread_detach(thread);
    } else {
        free(copy);
        offload_failed(job->key, OFFLOAD_WARM, NULL);
    }
}

bool serve_begin(const struct job *job, void *input, void *output, struct cpu_run *run)
{
    enum offload_route route = offload_choose(job->key, job->input.bytes + job->output.bytes);
    bool is_served = false;
    if (route == OFFLOAD_WARM || route == OFFLOAD_DAEMON) {
        /* FFTW's own calls neither set errno nor let a thread be cancelled. */
        int error = errno, cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        if (route == OFFLOAD_WARM)
            start_warming(job);
        else
            is_served = run_on_daemon(job, input, output);
        pthread_setcancelstate(cancel_state, NULL);
        errno = error;
    }
    if (route == OFFLOAD_CPU || route == OFFLOAD_WARM)
        *run = (struct cpu_run){ .is_timed = true, .key = job->key, .start_ns = clock_ns() };
    return is_served;
}

void serve_end(const struct cpu_run *run)
{
    if (run->is_timed)
        offload_record(run->key, OFFLOAD_CPU, clock_ns() - run->start_ns);
}

void serve_count_unsupported(void)
{
    if (settings_get()->report)
        offload_count(OFFLOAD_UNSUPPORTED);
}
