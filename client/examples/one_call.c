/* one_call.c: finds the tones in a signal, with one call on ordinary memory. */
#include <complex.h>
#include <fftd.h>
#include <math.h>
#include <stdio.h>

enum { RATE = 48000, BINS = RATE / 2 + 1 }; /* one second of sound, so bin k is k Hz */

int main(void)
{
    static float samples[RATE];
    static float complex spectrum[BINS];
    for (int i = 0; i < RATE; i++) {
        double phase = 2 * acos(-1) * i / RATE;
        samples[i] = (float)(cos(440 * phase) + cos(1000 * phase) / 2 + cos(7040 * phase) / 4);
    }

    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_RFFT,
                              .dtype = FFTD_F32,
                              .norm = FFTD_NORM_FORWARD,
                              .rank = 1,
                              .shape = { RATE } };
    fftd_client *client;
    int failed = fftd_connect(NULL, &client) || fftd_run(client, &spec, samples, spectrum);
    if (failed)
        fprintf(stderr, "one_call: %s\n", fftd_last_error());
    fftd_close(client);
    if (failed)
        return 1;

    int tones = 0;
    for (int bin = 0; bin < BINS; bin++) {
        float amplitude = 2 * cabsf(spectrum[bin]); /* half of it is at the negative frequency */
        if (amplitude > 1e-5F) {
            printf("%4d Hz  %.4f\n", bin, amplitude);
            tones++;
        }
    }
    return tones == 3 && cabsf(2 * spectrum[1000] - 0.5F) < 1e-5F ? 0 : 1;
}
