/* Large jobs in ordinary memory. The daemon takes only 1 MiB inline, so none can pass that way. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/library/work.h"

#define MIB (1L << 20)
/* 9.6 MB each way, which is over the widest window, and a multiple of none. */
#define HUGE_SPEC "fft cf64 200003x3"

static const uint64_t thread_counts[] = { 0, 1, 8 };

static fftd_client *client_with_threads(uint64_t count)
{
    fftd_client *client;
    struct fftd_options options = { .size = sizeof options, .copy_threads = count };
    assert_ok(fftd_connect_with(&options, &client));
    return client;
}

static void submit_and_finish(fftd_client *client, const char *spec, int memory)
{
    fftd_plan *plan = support_plan(client, spec);
    struct work *work = work_create(client, spec, memory);
    work_submit(work, plan, 0);
    work_finish(work);
    fftd_plan_destroy(plan);
}

/* Fails if one of them would take a signal that the program handles. */
static int count_copy_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    for (const struct dirent *task; (task = readdir(tasks));) {
        char path[300], text[4096];
        snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        fclose(file);
        const char *mask = strstr(text, "SigBlk:");
        if (!strstr(text, "fftd-copy") || !mask)
            continue;
        uint64_t blocked = strtoull(mask + strlen("SigBlk:"), NULL, 16);
        for (const int *each = (int[]){ SIGINT, SIGTERM, SIGALRM, SIGCHLD, 0 }; *each; each++)
            assert_true(blocked >> (*each - 1) & 1);
        count++;
    }
    closedir(tasks);
    return count;
}

/* A thread that has been joined may stay listed for a moment. */
static void await_no_copy_threads(void)
{
    for (int64_t deadline = support_now_ms() + PATIENCE_MS; count_copy_threads() > 0; usleep(1000))
        assert_true(support_now_ms() < deadline);
}

PLAIN_TEST(any_size_passes_through_a_bounded_buffer)
{
    static const char *const specs[] = {
        "fft cf64 4099x16",            /* whole */
        "fft f32 100003x5",            /* only the output wraps */
        "rfft f64 80021x16 lengths=2", /* only the input does */
    };
    for (size_t i = 0; i < sizeof thread_counts / sizeof *thread_counts; i++) {
        fftd_client *client = client_with_threads(thread_counts[i]);
        for (size_t k = 0; k < sizeof specs / sizeof *specs; k++)
            submit_and_finish(client, specs[k], WORK_ORDINARY);
        for (int memory = 0; memory <= WORK_IN_PLACE; memory++)
            if (memory != WORK_SHARED)
                submit_and_finish(client, HUGE_SPEC, memory);
        long buffers, bytes = support_mapped_bytes(STAGING_MEMFD, &buffers);
        assert_int_equal(buffers, 1);
        assert_int_equal(bytes, (thread_counts[i] == 8 ? 32 : 8) * MIB);
        support_await_usage(client, "pinned_bytes", bytes);
        fftd_close(client);
        assert_int_equal(support_mapped_bytes("memfd:fftd", NULL), 0);
    }
}

CLIENT_TEST(more_jobs_than_fit_wait_their_turn_behind_the_descriptor)
{
    enum { JOBS = 6 };
    fftd_plan *plan = support_plan(client, LARGE_SPEC), *small = support_plan(client, SMALL_SPEC);
    for (int i = 0; i < JOBS; i++) {
        int memory = i % 2 ? WORK_IN_PLACE : WORK_ORDINARY;
        work_submit(work_create(client, LARGE_SPEC, memory), plan, FFTD_NO_WAIT);
        work_submit(work_create(client, SMALL_SPEC, memory), small, FFTD_NO_WAIT);
    }
    work_finish_by_polling(client, 2 * JOBS);
    support_await_rest(client);
}

CLIENT_TEST(a_job_with_a_shared_output_needs_no_call_after_its_submit)
{
    long before = support_status_number(client, "\"jobs\":{", "completed");
    struct work *work = work_create(client, HUGE_SPEC, WORK_SHARED_OUTPUT);
    work_submit(work, support_plan(client, HUGE_SPEC), 0);
    fftd_client *onlooker = support_client();
    for (int64_t deadline = support_now_ms() + PATIENCE_MS / 4;
         support_status_number(onlooker, "\"jobs\":{", "completed") == before; usleep(1000))
        assert_true(support_now_ms() < deadline);
    fftd_close(onlooker);
    work_finish(work);
}

PLAIN_TEST(threads_start_only_when_asked_for_and_needed)
{
    for (size_t i = 0; i < sizeof thread_counts / sizeof *thread_counts; i++) {
        fftd_client *client = client_with_threads(thread_counts[i]);
        for (int turn = 0; turn < 3; turn++)
            submit_and_finish(client, SMALL_SPEC, WORK_ORDINARY);
        assert_int_equal(count_copy_threads(), 0);
        submit_and_finish(client, LARGE_SPEC, WORK_ORDINARY);
        assert_int_equal(count_copy_threads(), thread_counts[i]);
        fftd_close(client);
        await_no_copy_threads();
    }
    fftd_client *client;
    struct fftd_options options = { .size = sizeof options, .copy_threads = 65 };
    assert_error(fftd_connect_with(&options, &client), FFTD_INVALID, "copy_threads");
}

static void mix_sizes(void *client, int index)
{
    for (int turn = 0; turn < (index % 2 ? 3 : 100); turn++)
        submit_and_finish(client, index % 2 ? LARGE_SPEC : SMALL_SPEC,
                          (turn + index) % (WORK_IN_PLACE + 1));
}

PLAIN_TEST(the_programs_threads_share_the_copy_threads)
{
    fftd_client *client = client_with_threads(2);
    support_run_threads(6, mix_sizes, client);
    fftd_close(client);
}

PLAIN_TEST(a_child_closes_the_client_without_its_threads)
{
    fftd_client *client = client_with_threads(2);
    submit_and_finish(client, LARGE_SPEC, WORK_ORDINARY);
    struct work *work = work_create(client, HUGE_SPEC, WORK_IN_PLACE);
    work_submit(work, support_plan(client, HUGE_SPEC), FFTD_NO_WAIT);
    pid_t child = fork();
    if (child == 0) {
        fftd_close(client);
        _exit(support_mapped_bytes("memfd:fftd", NULL) != 0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    work_finish(work);
    fftd_close(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_size_passes_through_a_bounded_buffer),
        CLIENT_CASE(more_jobs_than_fit_wait_their_turn_behind_the_descriptor),
        CLIENT_CASE(a_job_with_a_shared_output_needs_no_call_after_its_submit),
        cmocka_unit_test(threads_start_only_when_asked_for_and_needed),
        cmocka_unit_test(the_programs_threads_share_the_copy_threads),
        cmocka_unit_test(a_child_closes_the_client_without_its_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
