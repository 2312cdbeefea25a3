/* A bad argument gets an error that names it, and leaves the client usable. */
#include <sys/resource.h>
#include <unistd.h>

#include "tests/library/work.h"

#define assert_invalid(call, words) assert_error(call, FFTD_INVALID, words)

static float samples[2048];

CLIENT_TEST(null_pointers)
{
    struct fftd_spec spec = support_spec(SMALL_SPEC);
    assert_invalid(fftd_connect("", NULL), "client");
    assert_invalid(fftd_run(NULL, &spec, samples, samples), "client");
    assert_invalid(fftd_run(client, NULL, samples, samples), "spec");
    assert_invalid(fftd_run(client, &spec, NULL, samples), "input");
    assert_invalid(fftd_run(client, &spec, samples, NULL), "output");
    assert_invalid(fftd_spec_parse(NULL, &spec), "text");
    assert_invalid(fftd_spec_layout(&spec, NULL), "layout");
    assert_invalid(fftd_alloc(client, 1, NULL), "memory");
    assert_invalid(fftd_plan_create(client, &spec, NULL), "plan");
    assert_invalid(fftd_submit(NULL, NULL, NULL), "plan");
    assert_invalid(fftd_submit(support_plan(client, SMALL_SPEC), NULL, NULL), "job");
    assert_invalid(fftd_wait(NULL, FFTD_ANY_JOB, 0, NULL), "client");
    assert_invalid(fftd_descriptor(client, NULL), "descriptor");
    assert_invalid(fftd_status(client, NULL), "json");
    assert_ok(fftd_free(client, NULL));
    fftd_plan_destroy(NULL);
    fftd_close(NULL);
}

CLIENT_TEST(addresses)
{
    char path[200] = { 0 };
    memset(path, 'x', sizeof path - 1);
    assert_invalid(fftd_connect(path, &client), "too long");
    assert_null(client);
    assert_invalid(fftd_connect("", &client), "empty");
    char folder[] = "/tmp/fftd-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_error(fftd_connect(folder, &client), FFTD_UNREACHABLE, folder);
    rmdir(folder);
}

CLIENT_TEST(specs)
{
    struct fftd_spec spec = support_spec(SMALL_SPEC);
    spec.axes[0] = 5;
    assert_invalid(fftd_run(client, &spec, samples, samples), "axes: 5");
    spec.axis_count = 0;
    assert_invalid(fftd_run(client, &spec, samples, samples), "axis_count");
    spec = support_spec(SMALL_SPEC);
    spec.rank = FFTD_MAX_RANK + 1;
    assert_invalid(fftd_run(client, &spec, samples, samples), "rank");
    spec = support_spec("fft cf64 1099511627776");
    fftd_plan *plan;
    assert_error(fftd_plan_create(client, &spec, &plan), FFTD_TOO_LARGE, "");
    assert_null(plan);
    work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
}

CLIENT_TEST(ranges)
{
    struct fftd_spec spec = support_spec(SMALL_SPEC), real = support_spec("rfft f32 4x64");
    assert_invalid(fftd_run(client, &spec, samples, samples + 2), "overlaps");
    assert_invalid(fftd_run(client, &real, samples, samples), "in place");
    void *memory;
    assert_ok(fftd_alloc(client, 3000, &memory));
    assert_invalid(fftd_run(client, &spec, (char *)memory + 1000, samples), "input: 2048 bytes");
    assert_invalid(fftd_run(client, &spec, samples, (char *)memory + 1000), "output: 2048 bytes");
    assert_invalid(fftd_run(client, &spec, (char *)memory + 1, samples), "offset");
    assert_invalid(fftd_free(client, (char *)memory + 8), "memory");
    assert_invalid(fftd_free(client, samples), "memory");
    assert_invalid(fftd_keep(client, samples), "memory");
    assert_ok(fftd_free(client, memory));
    assert_invalid(fftd_keep(client, memory), "freed already");
    assert_invalid(fftd_free(client, memory), "freed already");
    work_run(work_create(client, SMALL_SPEC, WORK_SHARED));
}

CLIENT_TEST(sizes_of_shared_memory)
{
    void *memory;
    assert_invalid(fftd_alloc(client, 0, &memory), "bytes");
    assert_error(fftd_alloc(client, SIZE_MAX, &memory), FFTD_TOO_LARGE, "bytes");
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, usual.rlim_max }), 0);
    int code = fftd_alloc(client, 2 << 20, &memory);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_error(code, FFTD_TOO_LARGE, "ulimit -f");
    assert_null(memory);
}

CLIENT_TEST(a_refused_job_has_no_outcome)
{
    fftd_plan *plan = support_plan(client, "fft cf32 64");
    struct fftd_job job = { .size = sizeof job, .input = samples, .output = samples, .rows = 2 };
    uint64_t id = 1;
    assert_invalid(fftd_submit(plan, &job, &id), "rows");
    assert_int_equal(id, 0);
    job.rows = 0;
    job.flags = 1 << 30;
    assert_invalid(fftd_submit(plan, &job, &id), "flags");
    assert_no_outcome_left(client);
    assert_error(fftd_wait(client, FFTD_ANY_JOB, 1, NULL), FFTD_TIMEOUT, "in time");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(null_pointers),
        CLIENT_CASE(addresses),
        CLIENT_CASE(specs),
        CLIENT_CASE(ranges),
        CLIENT_CASE(sizes_of_shared_memory),
        CLIENT_CASE(a_refused_job_has_no_outcome),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
