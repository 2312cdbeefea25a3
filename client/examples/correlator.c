/* An FX correlator for PSRDADA files of 8-bit IQ and VDIF files of real 2-bit samples, which go to
 * the daemon as they are stored. It prints "INPUT INPUT BIN REAL IMAGINARY" for each visibility.
 *     cc correlator.c $(pkg-config --cflags --libs fftd) && ./a.out FILE.dada|FILE.vdif POINTS */
#include <fftd.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DADA_HEADER = 4096, DADA_PIECE = 8192, VDIF_HEADER = 32 };

/* The file is read in units: an instant of all inputs, or a packet of each. */
struct units {
    uint64_t bytes, samples, to_a_piece;
};

static long dada_value(const char *header, const char *key)
{
    const char *line = strstr(header, key);
    return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

/* The polarisations are interleaved. This and the next return 0 for a file that they can read. */
static int describe_dada(FILE *file, struct fftd_spec *spec, struct units *units)
{
    char header[DADA_HEADER + 1] = "";
    if (fread(header, DADA_HEADER, 1, file) != 1 || dada_value(header, "\nNBIT") != 8 ||
        dada_value(header, "\nNDIM") != 2 || dada_value(header, "\nNCHAN") > 1)
        return 1;
    spec->transform = FFTD_FFT;
    spec->dtype = FFTD_CI8;
    spec->axes[0] = 0;
    spec->channel_axis = 1;
    spec->shape[1] = (uint64_t)dada_value(header, "\nNPOL");
    *units = (struct units){ .bytes = 2 * spec->shape[1], .samples = 1, .to_a_piece = DADA_PIECE };
    return fseek(file, dada_value(header, "HDR_SIZE"), SEEK_SET);
}

/* Each thread is an input. Their packets must come in the same order for every frame number. */
static int describe_vdif(FILE *file, struct fftd_spec *spec, struct units *units)
{
    uint32_t first[VDIF_HEADER / 4], next[2];
    if (fread(first, sizeof first, 1, file) != 1)
        return 1;
    uint64_t length = 8 * (uint64_t)(first[2] & 0xffffff), threads = 1;
    bool is_legacy = first[0] >> 30 & 1, has_channels = first[2] >> 24 & 31;
    bool is_real_2_bit = first[3] >> 26 == 1;
    if (length <= VDIF_HEADER || is_legacy || has_channels || !is_real_2_bit)
        return 1;
    while (!fseek(file, (long)(threads * length), SEEK_SET) && fread(next, sizeof next, 1, file) &&
           !memcmp(next, first, sizeof next))
        threads++;
    const double levels[] = { -3.3165, -1, 1, 3.3165 };
    memcpy(spec->levels, levels, sizeof levels);
    spec->level_count = 4;
    spec->transform = FFTD_RFFT;
    spec->dtype = FFTD_U2;
    spec->axes[0] = 1;
    spec->shape[0] = threads;
    spec->header = VDIF_HEADER;
    spec->packet = length - VDIF_HEADER;
    *units =
        (struct units){ .bytes = threads * length, .samples = 4 * spec->packet, .to_a_piece = 1 };
    return fseek(file, 0, SEEK_SET);
}

static void print(const struct fftd_spec *spec, const float (*visibilities)[2])
{
    uint64_t inputs = spec->shape[spec->channel_axis], pairs = inputs * (inputs + 1) / 2, pair = 0;
    uint64_t bins = spec->transform == FFTD_RFFT ? spec->frame / 2 + 1 : spec->frame;
    for (uint64_t i = 0; i < inputs; i++)
        for (uint64_t j = i; j < inputs; j++, pair++)
            for (uint64_t bin = 0; bin < bins; bin++) {
                const float *value =
                    visibilities[spec->channel_axis ? bin * pairs + pair : pair * bins + bin];
                printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %.8g %.8g\n", i, j, bin, value[0],
                       value[1]);
            }
}

/* Returns the cause of a failure, or NULL. The sums stay on the device until the flush. */
static const char *correlate(fftd_client *client, const struct fftd_spec *spec, FILE *file,
                             struct units units)
{
    fftd_stream *stream;
    void *samples, *visibilities;
    uint64_t room, id;
    if (fftd_stream_open(client, spec, &stream) ||
        fftd_stream_bytes(stream, units.to_a_piece * units.samples, &room) ||
        fftd_alloc(client, units.to_a_piece * units.bytes, &samples) ||
        fftd_alloc(client, room, &visibilities))
        return fftd_last_error();

    struct fftd_piece piece = { .size = sizeof piece, .input = samples, .output = visibilities };
    struct fftd_outcome outcome = { .size = sizeof outcome };
    while (!piece.flags) {
        size_t taken = fread(samples, units.bytes, units.to_a_piece, file);
        piece.count = taken * units.samples;
        piece.flags = taken < units.to_a_piece ? FFTD_FLUSH : 0;
        if (fftd_stream_push(stream, &piece, &id) || fftd_wait(client, id, FFTD_FOREVER, &outcome))
            return fftd_last_error();
    }
    if (ferror(file) || !outcome.count)
        return ferror(file) ? "the file cannot be read" : "the file is shorter than one frame";
    print(spec, visibilities);
    return NULL;
}

int main(int argc, char **argv)
{
    long points = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (points < 1) {
        fputs("usage: correlator FILE.dada|FILE.vdif POINTS\n", stderr);
        return 2;
    }
    FILE *file = fopen(argv[1], "rb");
    if (!file) {
        perror(argv[1]);
        return 1;
    }
    struct fftd_spec spec = { .size = sizeof spec,
                              .rank = 2,
                              .axis_count = 1,
                              .frame = (uint64_t)points,
                              .cross = 1,
                              .reduce = FFTD_REDUCE_MEAN };
    struct units units;
    fftd_client *client = NULL;
    const char *suffix = strrchr(argv[1], '.');
    const char *cause = "this is neither PSRDADA of 8-bit IQ nor VDIF of real 2-bit samples";
    if (!(suffix && !strcmp(suffix, ".vdif") ? describe_vdif : describe_dada)(file, &spec, &units))
        cause =
            fftd_connect(NULL, &client) ? fftd_last_error() : correlate(client, &spec, file, units);
    if (cause)
        fprintf(stderr, "correlator: %s: %s\n", argv[1], cause);
    fftd_close(client);
    fclose(file);
    return cause != NULL;
}
