/* The one-call form, shared memory and the status. */
#include <unistd.h>

#include "tests/library/reference.h"
#include "tests/library/work.h"

CLIENT_TEST(every_kind_of_spec_in_every_mix_of_memory)
{
    static const char *const specs[] = {
        "fft cf32 4x64",
        "ifft cf64 3x100 norm=ortho",
        "fft f32 64",
        "rfft f32 3x100 lengths=64 norm=forward",
        "rfft f64 8x3x7 axes=2,0",
        "irfft cf32 3x33",
        "irfft cf64 3x8 axes=0,-1 lengths=8,7",
        "fft cf32 0x64",
    };
    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++)
        for (int memory = 0; memory < WORK_MIXES; memory++)
            work_run(work_create(client, specs[i], memory));
}

CLIENT_TEST(the_reference_notices_one_wrong_sample)
{
    struct work *work = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    assert_false(reference_matches(&work->spec, work->input, work->output));
    assert_ok(fftd_run(client, &work->spec, work->input, work->output));
    ((float *)work->output)[511] += 1e-3F;
    assert_false(reference_matches(&work->spec, work->input, work->output));
    work_destroy(work);
}

CLIENT_TEST(zero_fields_mean_their_defaults)
{
    struct work *work = work_create(client, "rfft f32 4x64 axes=1 norm=backward", WORK_ORDINARY);
    struct fftd_spec spec = { sizeof spec, FFTD_RFFT, FFTD_F32, .rank = 2, .shape = { 4, 64 } };
    assert_ok(fftd_run(client, &spec, work->input, work->output));
    work_check(work);
}

CLIENT_TEST(in_place)
{
    work_run(work_create(client, SMALL_SPEC, WORK_IN_PLACE | WORK_SHARED));
    work_run(work_create(client, SMALL_SPEC, WORK_IN_PLACE));
    work_run(work_create(client, LARGE_SPEC, WORK_IN_PLACE));
}

CLIENT_TEST(shared_memory_is_zeroed_aligned_and_given_back)
{
    static const char zeros[5000];
    void *memory;
    assert_ok(fftd_alloc(client, sizeof zeros, &memory));
    assert_int_equal((uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE), 0);
    assert_memory_equal(memory, zeros, sizeof zeros);
    support_await_usage(client, "buffers", 1);
    assert_ok(fftd_free(client, memory));
    support_await_usage(client, "buffers", 0);
}

CLIENT_TEST(memory_of_another_client_counts_as_ordinary)
{
    fftd_client *other = support_client();
    struct work *work = work_create(other, SMALL_SPEC, WORK_SHARED);
    assert_ok(fftd_run(client, &work->spec, work->input, work->output));
    work_check(work);
    fftd_close(other);
}

CLIENT_TEST(the_status_is_the_daemons_without_the_framing)
{
    char *json;
    assert_ok(fftd_status(client, &json));
    assert_int_equal(json[0], '{');
    assert_non_null(strstr(json, "\"version\":\"" FFTD_VERSION "\""));
    assert_null(strstr(json, "\"id\":"));
    free(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(every_kind_of_spec_in_every_mix_of_memory),
        CLIENT_CASE(the_reference_notices_one_wrong_sample),
        CLIENT_CASE(zero_fields_mean_their_defaults),
        CLIENT_CASE(in_place),
        CLIENT_CASE(shared_memory_is_zeroed_aligned_and_given_back),
        CLIENT_CASE(memory_of_another_client_counts_as_ordinary),
        CLIENT_CASE(the_status_is_the_daemons_without_the_framing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
