/* Streams blocks through one plan and shared buffers, with several jobs in flight.
 *     cc pipeline.c $(pkg-config --cflags --libs fftd) -lm */
#include <complex.h>
#include <fftd.h>
#include <stdio.h>

enum { LENGTH = 65536, BLOCKS = 100, DEPTH = 4 };

int main(void)
{
    struct fftd_spec spec = { sizeof spec, FFTD_FFT, FFTD_CF32, .rank = 1, .shape = { LENGTH } };
    fftd_client *client;
    fftd_plan *plan = NULL;
    void *memory = NULL;
    uint64_t ids[DEPTH];
    int right = 0;
    int failed = fftd_connect(NULL, &client) || fftd_plan_create(client, &spec, &plan) ||
                 fftd_alloc(client, sizeof(float complex[DEPTH][LENGTH]), &memory);

    /* Each turn takes a slot's finished block, then refills the slot while the others run. */
    for (int block = 0; block < BLOCKS + DEPTH && !failed; block++) {
        float complex *slot = (float complex *)memory + (size_t)(block % DEPTH) * LENGTH;
        if (block >= DEPTH) {
            failed = fftd_wait(client, ids[block % DEPTH], FFTD_FOREVER, NULL);
            int bins = 0; /* an impulse's spectrum is flat, at the impulse's height */
            for (int i = 0; i < LENGTH; i++)
                bins += cabsf(slot[i] - (float)(block - DEPTH + 1)) < 1e-3F;
            right += bins == LENGTH;
        }
        if (block < BLOCKS && !failed) {
            for (int i = 0; i < LENGTH; i++)
                slot[i] = i == 0 ? (float)(block + 1) : 0;
            struct fftd_job job = { .size = sizeof job, .input = slot, .output = slot };
            failed = fftd_submit(plan, &job, &ids[block % DEPTH]);
        }
    }
    if (failed)
        fprintf(stderr, "pipeline: %s\n", fftd_last_error());
    fftd_close(client); /* frees the plan and the memory too */
    printf("%d of %d blocks are right\n", right, BLOCKS);
    return failed || right != BLOCKS;
}
