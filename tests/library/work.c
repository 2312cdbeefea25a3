#include "tests/library/work.h"

#include <stdatomic.h>

#include "tests/library/reference.h"

#define GUARD_BYTES 16
#define POISON 0xff /* makes NaN in both precisions */

static char *allocate(fftd_client *client, uint64_t bytes, bool shared)
{
    void *memory = NULL;
    if (shared)
        assert_ok(fftd_alloc(client, bytes + 2 * GUARD_BYTES, &memory));
    else if (!(memory = malloc(bytes + 2 * GUARD_BYTES)))
        abort();
    return (char *)memset(memory, POISON, bytes + 2 * GUARD_BYTES) + GUARD_BYTES;
}

static void release(fftd_client *client, char *samples, bool shared)
{
    if (shared)
        assert_ok(fftd_free(client, samples - GUARD_BYTES));
    else
        free(samples - GUARD_BYTES);
}

static void fill(void *numbers, uint64_t bytes, bool is_double)
{
    static atomic_ushort works_made;
    unsigned short seed[3] = { 1, 2, works_made++ };
    for (uint64_t i = 0; i < bytes / (is_double ? sizeof(double) : sizeof(float)); i++) {
        double value = erand48(seed) - 0.5;
        if (is_double)
            ((double *)numbers)[i] = value;
        else
            ((float *)numbers)[i] = (float)value;
    }
}

void work_renew(struct work *work)
{
    uint64_t bytes = work->layout.input_bytes;
    fill(work->original, bytes, work->spec.dtype == FFTD_F64 || work->spec.dtype == FFTD_CF64);
    if (!(work->memory & WORK_IN_PLACE))
        memset(work->output, POISON, work->layout.output_bytes);
    memcpy(work->input, work->original, bytes);
}

struct work *work_create(fftd_client *client, const char *spec, int memory)
{
    struct work *work = malloc(sizeof *work);
    if (!work)
        abort();
    *work = (struct work){ .client = client,
                           .spec = support_spec(spec),
                           .layout = { .size = sizeof work->layout },
                           .memory = memory };
    assert_ok(fftd_spec_layout(&work->spec, &work->layout));
    uint64_t bytes = work->layout.input_bytes;
    work->original = allocate(client, bytes, false);
    work->output = work->input = allocate(client, bytes, memory & WORK_SHARED_INPUT);
    if (!(memory & WORK_IN_PLACE))
        work->output = allocate(client, work->layout.output_bytes, memory & WORK_SHARED_OUTPUT);
    work->job = (struct fftd_job){
        .size = sizeof work->job, .input = work->input, .output = work->output, .context = work
    };
    work_renew(work);
    return work;
}

void work_destroy(struct work *work)
{
    if (!(work->memory & WORK_IN_PLACE))
        release(work->client, work->output, work->memory & WORK_SHARED_OUTPUT);
    release(work->client, work->input, work->memory & WORK_SHARED_INPUT);
    release(work->client, work->original, false);
    free(work);
}

void work_submit(struct work *work, fftd_plan *plan, uint64_t flags)
{
    work->job.flags = flags;
    assert_ok(fftd_submit(plan, &work->job, &work->id));
}

void work_run(struct work *work)
{
    assert_ok(fftd_run(work->client, &work->spec, work->input, work->output));
    work_check(work);
}

static void check_guards(const char *samples, uint64_t bytes)
{
    char guard[GUARD_BYTES];
    memset(guard, POISON, sizeof guard);
    assert_memory_equal(samples - GUARD_BYTES, guard, sizeof guard);
    assert_memory_equal(samples + bytes, guard, sizeof guard);
}

void work_verify(struct work *work)
{
    assert_true(reference_matches(&work->spec, work->original, work->output));
    if (!(work->memory & WORK_IN_PLACE))
        assert_true(memcmp(work->input, work->original, work->layout.input_bytes) == 0);
    check_guards(work->input, work->layout.input_bytes);
    check_guards(work->output, work->layout.output_bytes);
}

void work_check(struct work *work)
{
    work_verify(work);
    work_destroy(work);
}

void work_finish(struct work *work)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    assert_ok(fftd_wait(work->client, work->id, PATIENCE_MS, &outcome));
    assert_int_equal(outcome.id, work->id);
    assert_ptr_equal(outcome.context, work);
    work_check(work);
}

bool work_finish_any(fftd_client *client, int timeout_ms)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    int code = fftd_wait(client, FFTD_ANY_JOB, timeout_ms, &outcome);
    if (code == FFTD_TIMEOUT)
        return false;
    assert_ok(code);
    struct work *work = outcome.context;
    assert_int_equal(outcome.id, work->id);
    work->id = 0; /* so that a second outcome cannot match */
    work_check(work);
    return true;
}

void work_finish_by_polling(fftd_client *client, int count)
{
    while (count > 0) {
        assert_true(support_is_readable(client, PATIENCE_MS));
        while (work_finish_any(client, 0))
            count--;
    }
    assert_int_equal(count, 0);
}
