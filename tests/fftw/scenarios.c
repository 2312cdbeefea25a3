/* FFTW programs that know nothing of fftd. test_fftw_scenarios.py names one, and reads its report.
 */
#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/common/macros.h"
#include "tests/unit/unit.h"

enum { LENGTH = 1024, ROWS = 128, COUNT = ROWS * LENGTH, BYTES = COUNT * sizeof(fftw_complex) };

/* A batch of transforms. Its variant's bits say whether it is in place and uses fftw_malloc(). */
struct batch {
    unsigned variant;
    fftw_complex *input, *output;
    fftw_plan plan;
    int rounds;
    bool is_right;
};

enum { IN_PLACE = 1, OWN_MEMORY = 2, VARIANTS = 4 };

static fftw_plan plan_rows(fftw_complex *input, fftw_complex *output, unsigned flags)
{
    return fftw_plan_many_dft(1, (int[]){ LENGTH }, ROWS, input, NULL, 1, LENGTH, output, NULL, 1,
                              LENGTH, FFTW_FORWARD, flags);
}

static struct batch open_batch(unsigned variant)
{
    void *(*allocate)(size_t) = variant & OWN_MEMORY ? malloc : fftw_malloc;
    struct batch batch = { .variant = variant, .input = allocate(BYTES), .rounds = 1 };
    batch.output = variant & IN_PLACE ? batch.input : allocate(BYTES);
    batch.plan = plan_rows(batch.input, batch.output, FFTW_ESTIMATE);
    return batch;
}

static void close_batch(const struct batch *batch)
{
    void (*release)(void *) = batch->variant & OWN_MEMORY ? free : fftw_free;
    fftw_destroy_plan(batch->plan);
    if (batch->output != batch->input)
        release(batch->output);
    release(batch->input);
}

/* Each row is a constant plus an impulse, which give an impulse plus a constant. */
static void fill(const struct batch *batch, int seed)
{
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < LENGTH; i++)
            batch->input[row * LENGTH + i] = CMPLX(seed, i == 0 ? row : 0);
}

static bool has_result(const struct batch *batch, int seed)
{
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < LENGTH; i++) {
            fftw_complex value = batch->output[row * LENGTH + i];
            if (!(fabs(creal(value) - (i == 0 ? seed * LENGTH : 0)) + fabs(cimag(value) - row) <
                  1e-6))
                return false;
        }
    }
    return true;
}

static bool transforms(const struct batch *batch, int seed)
{
    fill(batch, seed);
    fftw_execute(batch->plan);
    return has_result(batch, seed);
}

static void *run_rounds(void *argument)
{
    struct batch *batch = argument;
    batch->is_right = true;
    for (int round = 1; round <= batch->rounds; round++)
        batch->is_right &= transforms(batch, 100 * round + (int)batch->variant);
    return NULL;
}

static void run_at_once(struct batch *batches, size_t count)
{
    pthread_t threads[2 * VARIANTS];
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_rounds, &batches[i]), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < count; i++)
        assert_true(batches[i].is_right);
}

static bool is_shared(const void *memory)
{
    char line[512];
    bool shared = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (start <= (uintptr_t)memory && (uintptr_t)memory < end)
            shared = rest[4] == 's';
    }
    if (maps)
        fclose(maps);
    return shared;
}

/* 80 calls. */
UNIT_TEST(threads)
{
    struct batch batches[2 * VARIANTS];
    for (unsigned i = 0; i < COUNT_OF(batches); i++) {
        batches[i] = open_batch(i);
        batches[i].rounds = 10;
    }
    run_at_once(batches, COUNT_OF(batches));
    for (unsigned i = 0; i < COUNT_OF(batches); i++)
        close_batch(&batches[i]);
}

/* 2 calls in the parent, and 1 in the child. Each writes to the blocks while the other looks. */
UNIT_TEST(forks)
{
    struct batch batch = open_batch(0);
    assert_true(transforms(&batch, 1));
    assert_true(is_shared(batch.input) && is_shared(batch.output));
    int channel[2], status;
    assert_int_equal(pipe(channel), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        close(channel[1]);
        bool is_right = read(channel[0], &byte, 1) == 0 && has_result(&batch, 1) &&
                        !is_shared(batch.input) && transforms(&batch, 3);
        close_batch(&batch);
        exit(!is_right);
    }
    bool is_right = transforms(&batch, 2);
    close(channel[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(is_right && has_result(&batch, 2));
    close_batch(&batch);
}

/* 1 call. */
UNIT_TEST(wisdom)
{
    struct batch batch = open_batch(0);
    fftw_destroy_plan(batch.plan);
    assert_null(plan_rows(batch.input, batch.output, FFTW_WISDOM_ONLY));
    fftw_destroy_plan(plan_rows(batch.input, batch.output, FFTW_ESTIMATE));
    char *text = fftw_export_wisdom_to_string();
    fftw_forget_wisdom();
    assert_null(plan_rows(batch.input, batch.output, FFTW_ESTIMATE | FFTW_WISDOM_ONLY));
    assert_true(fftw_import_wisdom_from_string(text));
    free(text);
    batch.plan = plan_rows(batch.input, batch.output, FFTW_ESTIMATE | FFTW_WISDOM_ONLY);
    assert_non_null(batch.plan);
    assert_true(fftw_estimate_cost(batch.plan) > 0);
    assert_true(transforms(&batch, 1));
    close_batch(&batch);
}

/* 6 calls. FFTW's manual forbids the free(), but it works, and programs do it. */
UNIT_TEST(blocks)
{
    struct batch batch = open_batch(0);
    assert_true(transforms(&batch, 1));
    close_batch(&batch);
    batch = open_batch(0);
    assert_true(is_shared(batch.input) && is_shared(batch.output));
    for (int seed = 2; seed <= 6; seed++) {
        assert_true(transforms(&batch, seed));
        batch.variant |= OWN_MEMORY;
        close_batch(&batch);
        batch = open_batch(seed % 2 ? 0 : OWN_MEMORY);
    }
    close_batch(&batch);
}

/* 4 calls at once, during which the daemon dies, and 4 more when a line comes. */
UNIT_TEST(outage)
{
    struct batch batches[VARIANTS];
    for (unsigned i = 0; i < VARIANTS; i++)
        batches[i] = open_batch(i);
    run_at_once(batches, VARIANTS);
    puts("survived");
    fflush(stdout);
    assert_int_equal(getchar(), '\n');
    run_at_once(batches, VARIANTS);
    for (unsigned i = 0; i < VARIANTS; i++)
        close_batch(&batches[i]);
}

/* Calls until its input ends. */
UNIT_TEST(loop)
{
    struct batch batch = open_batch(IN_PLACE);
    for (int seed = 0; getchar() != EOF; seed++)
        assert_true(transforms(&batch, seed % 100));
    close_batch(&batch);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads), cmocka_unit_test(forks),  cmocka_unit_test(wisdom),
        cmocka_unit_test(blocks),  cmocka_unit_test(outage), cmocka_unit_test(loop),
    };
    if (argc != 2)
        return 2;
    cmocka_set_test_filter(argv[1]);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fftw_cleanup();
    return failures;
}
