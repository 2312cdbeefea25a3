/* Finds the tones in a signal with one call on ordinary memory.
 *     cc one_call.c $(pkg-config --cflags --libs fftd) -lm */
#include <complex.h>
#include <fftd.h>
#include <math.h>
#include <stdio.h>

/* One second of sound, so bin k of the spectrum is k Hz. */
enum { RATE = 48000, BINS = RATE / 2 + 1, TONES = 3 };
static const int hertz[TONES] = { 440, 1000, 7040 };
static const double amplitudes[TONES] = { 1.0, 0.5, 0.25 };

static float samples[RATE];
static float complex spectrum[BINS];

/* Shows the peaks, and compares every bin with the known answer. */
static int check_spectrum(void)
{
    static const char bar[] = "########################################";
    int wrong = 0;
    for (int bin = 0; bin < BINS; bin++) {
        double complex found = 2 * spectrum[bin]; /* the other half is at the negative frequency */
        double expected = 0;
        for (int tone = 0; tone < TONES; tone++)
            expected += hertz[tone] == bin ? amplitudes[tone] : 0;
        wrong += !(cabs(found - expected) < 1e-5);
        if (cabs(found) > 0.01)
            printf("%6d Hz  %.4f  %.*s\n", bin, cabs(found), (int)lround(40 * cabs(found)), bar);
    }
    printf("%d of %d bins are right\n", BINS - wrong, BINS);
    return wrong != 0;
}

int main(void)
{
    const double turn = 2 * acos(-1);
    for (int i = 0; i < RATE; i++)
        for (int tone = 0; tone < TONES; tone++)
            samples[i] += (float)(amplitudes[tone] * cos(turn * hertz[tone] * i / RATE));

    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_RFFT,
                              .dtype = FFTD_F32,
                              .norm = FFTD_NORM_FORWARD,
                              .rank = 1,
                              .shape = { RATE } };
    fftd_client *client;
    int rc = fftd_connect(NULL, &client);
    if (!rc)
        rc = fftd_run(client, &spec, samples, spectrum);
    if (rc)
        fprintf(stderr, "one_call: %s\n", fftd_last_error());
    fftd_close(client);
    return rc ? 1 : check_spectrum();
}
