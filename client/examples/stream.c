/* stream.c: follows the pitch of a signal that arrives in pieces. */
#include <fftd.h>
#include <math.h>
#include <stdio.h>

enum { RATE = 8000, FRAME = 400, BINS = FRAME / 2 + 1, GROUP = 5, PIECE = 700, PIECES = 10 };

/* Stands in for a microphone: a tone that rises by 200 Hz every quarter of a second. */
static void record(float *samples, int first)
{
    for (int n = first; n < first + PIECE; n++) {
        int hertz = 1000 + 200 * (n / (RATE / 4));
        samples[n - first] = (float)sin(2 * acos(-1) * hertz * n / RATE);
    }
}

static void print_pitch(const float *power, uint64_t first)
{
    int loudest = 0;
    for (int bin = 1; bin < BINS; bin++)
        if (power[bin] > power[loudest])
            loudest = bin;
    printf("%.2f s  %d Hz\n", (double)first / RATE, loudest * RATE / FRAME);
}

int main(void)
{
    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_RFFT,
                              .dtype = FFTD_F32,
                              .rank = 1,
                              .frame = FRAME,
                              .window = FFTD_WINDOW_HANN,
                              .form = FFTD_FORM_POWER,
                              .reduce = FFTD_REDUCE_MEAN,
                              .group = GROUP };
    fftd_client *client;
    fftd_stream *stream = NULL;
    uint64_t room = 0;
    void *results = NULL;
    int failed = fftd_connect(NULL, &client) || fftd_stream_open(client, &spec, &stream) ||
                 fftd_stream_bytes(stream, PIECE, &room) || fftd_alloc(client, room, &results);
    float(*rows)[BINS] = results;

    for (int i = 0; i < PIECES && !failed; i++) {
        float samples[PIECE];
        record(samples, i * PIECE);
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = samples,
                                    .count = PIECE,
                                    .output = rows,
                                    .flags = i == PIECES - 1 ? FFTD_FLUSH : 0 };
        struct fftd_outcome outcome = { .size = sizeof outcome };
        failed = fftd_stream_push(stream, &piece, NULL) ||
                 fftd_wait(client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome);
        for (uint64_t row = 0; row < outcome.count && !failed; row++)
            print_pitch(rows[row], outcome.first + row * GROUP * FRAME);
    }
    if (failed)
        fprintf(stderr, "stream: %s\n", fftd_last_error());
    fftd_close(client);
    return failed;
}
