/* A child cannot use or disturb its parent's client. */
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/library/device.h"
#include "tests/library/work.h"

/* A failed check in the child aborts it, where it would otherwise run the remaining tests. */
static pid_t fork_child(void)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        setenv("CMOCKA_TEST_ABORT", "1", 1);
    return child;
}

static void assert_succeeded(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void try_inherited(struct work *work, fftd_plan *plan)
{
    fftd_client *client = work->client;
    int descriptor;
    void *memory;
    char *json;
    assert_error(fftd_run(client, &work->spec, work->input, work->output), FFTD_FORKED, "fork");
    assert_error(fftd_submit(plan, &work->job, NULL), FFTD_FORKED, "fork");
    assert_error(fftd_wait(client, work->id, FFTD_FOREVER, NULL), FFTD_FORKED, "fork");
    assert_error(fftd_cancel(client, work->id), FFTD_FORKED, "fork");
    assert_error(fftd_alloc(client, 1, &memory), FFTD_FORKED, "fork");
    assert_error(fftd_descriptor(client, &descriptor), FFTD_FORKED, "fork");
    assert_error(fftd_status(client, &json), FFTD_FORKED, "fork");
    fftd_plan_destroy(plan);
    fftd_close(client);
}

CLIENT_TEST(a_child_connects_anew_while_the_parents_job_runs)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *work = work_create(client, LARGE_SPEC, WORK_SHARED_OUTPUT);
    support_await_rest(client);
    work_submit(work, plan, FFTD_NO_WAIT);
    pid_t child = fork_child();
    if (child == 0) {
        /* The new client takes the numbers of the descriptors that the old one had. */
        fftd_client *own = support_client();
        try_inherited(work, plan);
        work_run(work_create(own, SMALL_SPEC, WORK_SHARED));
        _exit(0);
    }
    assert_succeeded(child);
    work_finish_by_polling(client, 1);
}

CLIENT_TEST(a_child_leaves_the_parents_device_arrays_alone)
{
    fftd_device_array *array = device_floats(client, 1, (float[]){ 1 }), *made;
    device_assign(client, array, "a + 1", array, .flags = FFTD_NO_OUTCOME | FFTD_MORE);
    pid_t child = fork_child();
    if (child == 0) {
        const uint64_t one = 1;
        assert_error(fftd_device_create(client, FFTD_F32, 1, &one, &made), FFTD_FORKED, "fork");
        assert_error(fftd_device_view(array, 0, 1, &one, NULL, &made), FFTD_FORKED, "fork");
        assert_error(fftd_device_write(array, (float[]){ 9 }), FFTD_FORKED, "fork");
        assert_error(
            device_try(client, (struct assignment){ .output = array, .expression = "9" }, NULL),
            FFTD_FORKED, "fork");
        fftd_device_destroy(array);
        fftd_close(client);
        _exit(0);
    }
    assert_succeeded(child);
    assert_holds(array, 2);
}

CLIENT_TEST(a_child_does_not_keep_the_connection_open)
{
    fftd_client *leaver = support_client();
    support_plan(leaver, SMALL_SPEC);
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork_child();
    if (child == 0) {
        char byte;
        close(gate[1]);
        _exit((int)read(gate[0], &byte, 1));
    }
    fftd_close(leaver);
    support_await_usage(client, "plans", 0);
    close(gate[0]);
    close(gate[1]);
    assert_succeeded(child);
}

static void work_or_fork(void *client, int index)
{
    for (int turn = 0; index > 0 && turn < 200; turn++)
        work_run(work_create(client, SMALL_SPEC, turn % WORK_MIXES));
    for (int turn = 0; index == 0 && turn < 10; turn++) {
        pid_t child = fork();
        if (child == 0)
            _exit(fftd_wait(client, FFTD_ANY_JOB, 0, NULL) != FFTD_FORKED);
        assert_succeeded(child);
    }
}

CLIENT_TEST(forking_beside_busy_threads)
{
    support_run_threads(3, work_or_fork, client);
}

static int count_sockets(void)
{
    int count = 0;
    struct stat status;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
    return count;
}

static void connect_or_fork(void *shared, int index)
{
    static atomic_bool done;
    while (index > 0 && !done)
        fftd_close(support_client());
    for (int turn = 0; index == 0 && turn < 100; turn++) {
        pid_t child = fork();
        if (child == 0)
            _exit(count_sockets() != *(int *)shared);
        assert_succeeded(child);
    }
    done = true;
}

PLAIN_TEST(a_child_gets_no_socket_of_a_client_that_is_connecting_or_closing)
{
    int before = count_sockets();
    support_run_threads(3, connect_or_fork, &before);
}

static bool has_memfd(void)
{
    char path[32], target[32] = "";
    for (int descriptor = 0; descriptor < 64 && !strstr(target, "memfd:fftd"); descriptor++) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) < 0)
            *target = '\0';
    }
    return strstr(target, "memfd:fftd");
}

static void allocate_or_fork(void *client, int index)
{
    static atomic_bool done;
    for (void *memory; index > 0 && !done; assert_int_equal(fftd_free(client, memory), 0))
        assert_int_equal(fftd_alloc(client, 8 << 20, &memory), 0);
    for (int turn = 0; index == 0 && turn < 100; turn++) {
        pid_t child = fork();
        if (child == 0)
            _exit(has_memfd());
        assert_succeeded(child);
    }
    done = true;
}

CLIENT_TEST(a_child_gets_no_descriptor_of_a_buffer_that_is_being_made)
{
    support_run_threads(3, allocate_or_fork, client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(a_child_connects_anew_while_the_parents_job_runs),
        CLIENT_CASE(a_child_leaves_the_parents_device_arrays_alone),
        CLIENT_CASE(a_child_does_not_keep_the_connection_open),
        CLIENT_CASE(forking_beside_busy_threads),
        CLIENT_CASE(a_child_gets_no_descriptor_of_a_buffer_that_is_being_made),
        cmocka_unit_test(a_child_gets_no_socket_of_a_client_that_is_connecting_or_closing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
