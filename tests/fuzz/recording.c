/* An input is a few choices of options, a file's name, and the file: raw samples, a .npy file, a
 * WAV file or a SigMF archive. A recording that opens has the length that it claims, or less. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/fftctl/recording/file_name.h"
#include "client/fftctl/recording/recording.h"
#include "tests/fuzz/support.h"

#define PIECE_SAMPLES 64
/* An archive can claim a vast member. */
#define MOST_READS 200

static void check_name(struct choices *choices)
{
    char name[256] = { 0 };
    size_t size;
    const uint8_t *bytes = choose_bytes(choices, &size);
    memcpy(name, bytes, size);
    struct file_name named = file_name_parse(name);
    CHECK(isfinite(named.rate) && named.rate >= 0);
    CHECK(isfinite(named.frequency) && named.frequency >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = { NULL, "sigmf", "cu8", "u1", "ci2", "f32_be", "s32" };
    struct choices choices = { data, size };
    struct recording_hints hints = { .channels = RECORDING_UNSET,
                                     .axis = RECORDING_UNSET,
                                     .capture = RECORDING_UNSET,
                                     .skip = RECORDING_UNSET };
    hints.format = formats[choose(&choices, sizeof formats / sizeof *formats)];
    hints.iq = choose(&choices, 2);
    if (choose_rarely(&choices, 2)) {
        hints.channels = 1 + choose(&choices, 5);
        hints.skip = choose(&choices, 256);
        hints.packet = choose(&choices, 256);
        hints.packet_header = choose(&choices, 256);
    }
    check_name(&choices);

    struct recording recording;
    int status = recording_open(&recording, file_with(choices.next, choices.left), &hints);
    for (int i = 0; i < MOST_READS && !status && !recording.ended; i++) {
        uint64_t count;
        void *piece = malloc(recording_sent_bytes(&recording, PIECE_SAMPLES));
        CHECK(piece);
        status = recording_read(&recording, piece, PIECE_SAMPLES, &count);
        CHECK(count <= PIECE_SAMPLES && count % recording_granule(&recording) == 0);
        CHECK(recording.samples_read <= recording.length);
        free(piece);
    }
    recording_close(&recording);
    return 0;
}
