/* An input is a WAV file of integers or floats. It must read the same from a file and a pipe. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/fftctl/recording/formats.h"
#include "client/fftctl/recording/input.h"
#include "tests/fuzz/support.h"

#define MOST_BYTES 4096
#define PIECE_SAMPLES 7

struct result {
    bool failed;
    size_t size;
    uint8_t bytes[2 * MOST_BYTES];
};

static void read_all(const char *path, struct result *result)
{
    struct recording recording = { .length = RECORDING_UNKNOWN };
    result->size = 0;
    result->failed = input_open(&recording, path) || !wav_is_plain(&recording) ||
                     wav_open(&recording) || recording_start(&recording);
    while (!result->failed && !recording.ended) {
        uint64_t count;
        void *piece = malloc(recording_sent_bytes(&recording, PIECE_SAMPLES));
        CHECK(piece);
        result->failed = recording_read(&recording, piece, PIECE_SAMPLES, &count);
        size_t size = recording_sent_bytes(&recording, count);
        CHECK(result->size + size <= sizeof result->bytes);
        memcpy(result->bytes + result->size, piece, size);
        result->size += size;
        free(piece);
    }
    CHECK(result->failed || recording.live || recording.samples_read == recording.length);
    recording_close(&recording);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct result from_file, from_pipe;
    char path[32];
    int ends[2];
    if (size > MOST_BYTES)
        return 0;
    CHECK(pipe(ends) == 0 && write(ends[1], data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    close(ends[1]);
    read_all(path, &from_pipe);
    close(ends[0]);
    read_all(file_with(data, size), &from_file);
    /* In a pipe, tags after uncounted samples are found only if one read holds them whole. */
    if (memmem(data, size, "INFO", 4) || memmem(data, size, "adtl", 4))
        return 0;
    CHECK(from_file.failed == from_pipe.failed);
    CHECK(from_file.failed || (from_file.size == from_pipe.size &&
                               memcmp(from_file.bytes, from_pipe.bytes, from_file.size) == 0));
    return 0;
}
