/* A live spectrometer: one thread feeds the 8-bit IQ samples of several receivers through shared
 * ring buffers, and never blocks outside poll().
 *     cc spectrometer.c $(pkg-config --cflags --libs fftd) -lm */
#include <fftd.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>

enum { RECEIVERS = 3, BINS = 4096, FRAMES = 16, SLOTS = 4, SLOT_SAMPLES = 25000, PIECES = 20 };
enum { SPECTRA = (PIECES * SLOT_SAMPLES / BINS + FRAMES - 1) / FRAMES };

struct receiver {
    fftd_stream *stream;
    int8_t (*ring)[SLOT_SAMPLES][2];
    float *results; /* room for each slot's */
    uint64_t room;
    int tone;          /* its bin */
    int pushed, freed; /* pieces */
    int right;         /* spectra */
};

static int open_receiver(fftd_client *client, struct receiver *receiver)
{
    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_FFT,
                              .dtype = FFTD_CI8,
                              .rank = 1,
                              .frame = BINS,
                              .window = FFTD_WINDOW_HANN,
                              .norm = FFTD_NORM_SPECTRUM,
                              .form = FFTD_FORM_DB,
                              .reduce = FFTD_REDUCE_MEAN,
                              .group = FRAMES };
    void *ring = NULL, *results = NULL;
    int failed = fftd_stream_open(client, &spec, &receiver->stream) ||
                 fftd_stream_bytes(receiver->stream, SLOT_SAMPLES, &receiver->room) ||
                 fftd_alloc(client, SLOTS * sizeof *receiver->ring, &ring) ||
                 fftd_alloc(client, SLOTS * receiver->room, &results);
    receiver->ring = ring;
    receiver->results = results;
    return failed;
}

static float *result_of(const struct receiver *receiver, int piece)
{
    return receiver->results + (size_t)piece % SLOTS * receiver->room / sizeof(float);
}

/* Stands in for a radio, with a tone of 40 dB. A real one that finds the ring full drops its
 * samples, and declares them as a piece's `lost`. */
static void capture(const struct receiver *receiver, int8_t (*slot)[2])
{
    for (int i = 0; i < SLOT_SAMPLES; i++) {
        double turns = (double)(receiver->pushed * SLOT_SAMPLES + i) * receiver->tone / BINS;
        slot[i][0] = (int8_t)lround(100 * cos(2 * acos(-1) * turns));
        slot[i][1] = (int8_t)lround(100 * sin(2 * acos(-1) * turns));
    }
}

static int fill_ring(struct receiver *receiver)
{
    for (; receiver->pushed < PIECES && receiver->pushed - receiver->freed < SLOTS;
         receiver->pushed++) {
        int8_t(*slot)[2] = receiver->ring[receiver->pushed % SLOTS];
        capture(receiver, slot);
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = slot,
                                    .count = SLOT_SAMPLES,
                                    .output = result_of(receiver, receiver->pushed),
                                    .flags = FFTD_NO_WAIT,
                                    .context = receiver };
        if (receiver->pushed == PIECES - 1)
            piece.flags |= FFTD_FLUSH;
        if (fftd_stream_push(receiver->stream, &piece, NULL))
            return 1;
    }
    return 0;
}

/* A stream's outcomes come in order, so each frees the oldest slot of its ring. */
static void take(const struct fftd_outcome *outcome)
{
    struct receiver *receiver = outcome->context;
    const float *spectrum = result_of(receiver, receiver->freed++);
    if (outcome->interrupted)
        printf("no result for %" PRIu64 " samples from %" PRIu64 "\n", outcome->gap_count,
               outcome->gap_first);
    for (uint64_t row = 0; row < outcome->count; row++, spectrum += BINS)
        receiver->right += fabsf(spectrum[receiver->tone] - 40) < 0.1F && spectrum[0] < 0;
}

int main(void)
{
    struct receiver receivers[RECEIVERS] = { { .tone = 101 }, { .tone = 1001 }, { .tone = 3001 } };
    struct pollfd watched = { .events = POLLIN };
    fftd_client *client;
    int failed = fftd_connect(NULL, &client) || fftd_descriptor(client, &watched.fd);
    for (int i = 0; i < RECEIVERS && !failed; i++)
        failed = open_receiver(client, &receivers[i]) || fill_ring(&receivers[i]);

    for (int left = RECEIVERS * PIECES; left > 0 && !failed;) {
        struct fftd_outcome outcome = { .size = sizeof outcome };
        int code = fftd_wait(client, FFTD_ANY_JOB, 0, &outcome);
        if (code == FFTD_TIMEOUT) {
            poll(&watched, 1, -1); /* the radios' descriptors would be here too */
            continue;
        }
        /* A restart of the daemon costs some pieces, and the streams go on. */
        failed =
            code && code != FFTD_STOPPING && code != FFTD_DEVICE_LOST && code != FFTD_DISCONNECTED;
        if (!failed) {
            take(&outcome);
            failed = fill_ring(outcome.context);
            left--;
        }
    }
    if (failed)
        fprintf(stderr, "spectrometer: %s\n", fftd_last_error());
    fftd_close(client);
    for (int i = 0; i < RECEIVERS; i++) {
        printf("receiver %d: %d of %d spectra show its tone\n", i, receivers[i].right, SPECTRA);
        failed |= receivers[i].right != SPECTRA;
    }
    return failed;
}
