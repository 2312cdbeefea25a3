/* pipeline.c: sends blocks through one plan and shared memory, with several jobs in flight. */
#include <complex.h>
#include <fftd.h>
#include <stdio.h>

enum { LENGTH = 65536, BLOCKS = 100, SLOTS = 4 };

static void fill_impulse(float complex *samples, float height)
{
    for (int i = 0; i < LENGTH; i++)
        samples[i] = i == 0 ? height : 0;
}

/* An impulse's spectrum is flat, at the impulse's height. */
static int is_flat(const float complex *spectrum, float height)
{
    int bins = 0;
    for (int i = 0; i < LENGTH; i++)
        bins += cabsf(spectrum[i] - height) < 1e-3F;
    return bins == LENGTH;
}

int main(void)
{
    struct fftd_spec spec = { .size = sizeof spec };
    fftd_client *client = NULL;
    fftd_plan *plan = NULL;
    void *memory = NULL;
    int failed = fftd_spec_parse("fft cf32 65536", &spec) || fftd_connect(NULL, &client) ||
                 fftd_plan_create(client, &spec, &plan) ||
                 fftd_alloc(client, sizeof(float complex[SLOTS][LENGTH]), &memory);
    float complex(*slots)[LENGTH] = memory;
    uint64_t ids[SLOTS];
    int right = 0;

    /* Each turn takes a slot's result, and refills that slot while the other jobs run. */
    for (int block = 0; block < BLOCKS + SLOTS && !failed; block++) {
        int slot = block % SLOTS;
        if (block >= SLOTS) {
            failed = fftd_wait(client, ids[slot], FFTD_FOREVER, NULL);
            right += is_flat(slots[slot], (float)(block - SLOTS + 1));
        }
        if (block < BLOCKS && !failed) {
            fill_impulse(slots[slot], (float)(block + 1));
            struct fftd_job job = { .size = sizeof job, .input = slots[slot] };
            job.output = slots[slot]; /* in place */
            failed = fftd_submit(plan, &job, &ids[slot]);
        }
    }
    if (failed)
        fprintf(stderr, "pipeline: %s\n", fftd_last_error());
    fftd_close(client); /* frees the plan and the memory too */
    printf("%d of %d blocks are right\n", right, BLOCKS);
    return failed || right != BLOCKS;
}
