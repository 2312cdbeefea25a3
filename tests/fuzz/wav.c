/* An input gives the auxi chunk of a WAV file: its place, the size that it claims, and its bytes.
 * The rest of the file is sound, since libsndfile parses that. */
#include <string.h>

#include "client/fftctl/recording/recording.h"
#include "tests/fuzz/support.h"

#define FRAMES 8
#define FREQUENCY_AT 32

struct file {
    uint8_t bytes[512];
    size_t size;
};

static void add(struct file *file, const void *bytes, size_t size)
{
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static void add_chunk(struct file *file, const char *name, uint32_t claimed, const void *bytes,
                      size_t size)
{
    add(file, name, 4);
    add(file, &claimed, sizeof claimed);
    add(file, bytes, size);
    file->size += size % 2;
}

static double tuning_in(const uint8_t *auxi, size_t size)
{
    uint32_t frequency;
    if (size < FREQUENCY_AT + sizeof frequency)
        return 0;
    memcpy(&frequency, auxi + FREQUENCY_AT, sizeof frequency);
    int year = auxi[0] | auxi[1] << 8;
    return year >= 1970 && year < 2200 ? frequency : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint16_t stereo_pcm[] = { 1, 2, 8000, 0, 32000, 0, 4, 16 }, samples[2 * FRAMES];
    struct choices choices = { data, size };
    bool is_last = choose(&choices, 2), is_honest = !choose_rarely(&choices, 2);
    struct recording_hints hints = { .iq = !choose(&choices, 2) };
    uint32_t lie = (uint32_t)choose_edge(&choices);
    size_t auxi_bytes;
    const uint8_t *auxi = choose_bytes(&choices, &auxi_bytes);

    struct file file = { 0 };
    add_chunk(&file, "RIFF", 0, "WAVE", 4);
    add_chunk(&file, "fmt ", sizeof stereo_pcm, stereo_pcm, sizeof stereo_pcm);
    if (is_last)
        add_chunk(&file, "data", sizeof samples, samples, sizeof samples);
    add_chunk(&file, "auxi", is_honest ? (uint32_t)auxi_bytes : lie, auxi, auxi_bytes);
    if (!is_last)
        add_chunk(&file, "data", sizeof samples, samples, sizeof samples);
    uint32_t riff_bytes = (uint32_t)file.size - 8;
    memcpy(file.bytes + 4, &riff_bytes, sizeof riff_bytes);

    struct recording recording = { 0 };
    CHECK(!recording_open_file(&recording, file_with(file.bytes, file.size)));
    int status = sound_format.open(&recording, &hints);
    if (is_honest) {
        int16_t read[2 * FRAMES];
        uint64_t count;
        CHECK(status == 0 && recording.length == FRAMES);
        CHECK(recording.frequency == (hints.iq ? tuning_in(auxi, auxi_bytes) : 0));
        CHECK(!recording_read(&recording, read, FRAMES, &count) && count == FRAMES);
        CHECK(memcmp(read, samples, sizeof read) == 0);
    }
    recording_close(&recording);
    return 0;
}
