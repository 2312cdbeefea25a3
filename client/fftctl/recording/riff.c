#include "client/fftctl/recording/riff.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/recording/auxi.h"
#include "client/fftctl/recording/input.h"
#include "client/fftctl/report.h"

#define CHUNK_HEADER 8
#define FILE_HEADER 12
#define LEAST_LAYOUT_BYTES 16
#define EXTENSIBLE 0xfffe
#define SUBFORMAT_AT 24
#define ID3V1_BYTES 128
#define MOST_UNKNOWN_CHUNK_BYTES (1 << 24)
#define MOST_TRAILER_BYTES 1024
#define WRAP (UINT64_C(1) << 32)

static uint64_t number(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

/* `names` is a row of four-letter names. */
static bool is_named(const uint8_t *chunk, const char *names)
{
    while (*names && memcmp(chunk, names, 4) != 0)
        names += 4;
    return *names;
}

static bool is_file_header(const uint8_t *bytes, size_t size)
{
    return size >= FILE_HEADER && is_named(bytes, "RIFFRIFXRF64BW64") &&
           is_named(bytes + CHUNK_HEADER, "WAVE");
}

static struct riff_layout parse_layout(const uint8_t *body, size_t size, bool big_endian)
{
    if (size < LEAST_LAYOUT_BYTES)
        return (struct riff_layout){ 0 };
    struct riff_layout layout = { .tag = (uint32_t)number(body, 2, big_endian),
                                  .channels = (uint32_t)number(body + 2, 2, big_endian),
                                  .rate = (uint32_t)number(body + 4, 4, big_endian),
                                  .block_bytes = (uint32_t)number(body + 12, 2, big_endian),
                                  .bits = (uint32_t)number(body + 14, 2, big_endian),
                                  .big_endian = big_endian };
    if (layout.tag == EXTENSIBLE && size >= SUBFORMAT_AT + 4)
        layout.tag = (uint32_t)number(body + SUBFORMAT_AT, 4, big_endian);
    return layout;
}

bool riff_peek_layout(const struct recording *recording, struct riff_layout *layout)
{
    uint8_t start[INPUT_PEEK_BYTES];
    if (!is_file_header(start, input_peek(recording, start, FILE_HEADER)))
        return false;
    bool big_endian = is_named(start, "RIFX");
    for (uint64_t at = FILE_HEADER + CHUNK_HEADER;
         at <= sizeof start && input_peek(recording, start, at) == at;) {
        uint64_t size = number(start + at - 4, 4, big_endian);
        if (is_named(start + at - CHUNK_HEADER, "fmt ")) {
            size_t seen = input_peek(recording, start, MIN(at + size, sizeof start));
            *layout = parse_layout(start + at, seen - MIN(seen, at), big_endian);
            return true;
        }
        at += size + size % 2 + CHUNK_HEADER;
    }
    return false;
}

bool riff_is_placeholder(uint64_t size)
{
    /* Each program has its own, at or a little below 2 or 4 GiB. */
    return size == 0 || (size >= 0x7fff0000 && size <= 0x80000000) ||
           (size >= 0xffff0000 && size < WRAP) || size >= INT64_MAX;
}

size_t riff_trailer_bytes(const uint8_t *bytes, size_t size)
{
    for (size_t length = FILE_HEADER; length <= MIN(size, MOST_TRAILER_BYTES); length++) {
        const uint8_t *chunk = bytes + size - length;
        if (is_named(chunk, "LIST") && number(chunk + 4, 4, false) == length - CHUNK_HEADER &&
            is_named(chunk + CHUNK_HEADER, "INFOadtl"))
            return length;
    }
    return 0;
}

/* Samples can spell four letters, so a chunk of an unknown name must also fit the RIFF chunk. */
static bool is_chunk(const struct riff *riff, const uint8_t *bytes, size_t size, uint64_t position)
{
    if (size < CHUNK_HEADER)
        return false;
    if (is_file_header(bytes, size) ||
        is_named(bytes, "dataLISTauxikiwiid3 ID3 cue bextJUNKfactPEAKsmpliXML_PMX"))
        return true;
    uint64_t length = number(bytes + 4, 4, riff->big_endian);
    return isalnum(bytes[0]) && isprint(bytes[1]) && isprint(bytes[2]) && isprint(bytes[3]) &&
           length < MOST_UNKNOWN_CHUNK_BYTES &&
           CHUNK_HEADER + length <= (riff->end - position) % WRAP;
}

/* Whether only ID3 tags are left, which some programs append outside any chunk. */
static bool is_at_tags(const struct recording *recording, const uint8_t *bytes, size_t pad)
{
    uint8_t tag[ID3V1_BYTES + 2];
    return is_named(bytes + pad, "ID3\2ID3\3ID3\4") ||
           (memcmp(bytes + pad, "TAG", 3) == 0 &&
            input_peek(recording, tag, sizeof tag) == ID3V1_BYTES + pad);
}

enum sequel { SEQUEL_END, SEQUEL_CHUNK, SEQUEL_PADDED_CHUNK, SEQUEL_OTHER };

/* What comes next. A chunk of odd size should be followed by a byte of padding, but may not be. */
static enum sequel look_ahead(const struct riff *riff, const struct recording *recording,
                              size_t pad)
{
    uint8_t next[FILE_HEADER + 1];
    size_t size = input_peek(recording, next, FILE_HEADER + pad);
    if (size < CHUNK_HEADER || is_at_tags(recording, next, 0) || is_at_tags(recording, next, pad))
        return SEQUEL_END;
    if (pad && !isalnum(next[0]) && is_chunk(riff, next + 1, size - 1, recording->position + 1))
        return SEQUEL_PADDED_CHUNK;
    return is_chunk(riff, next, size, recording->position) ? SEQUEL_CHUNK : SEQUEL_OTHER;
}

static void use_auxi(const struct riff *riff, struct recording *recording, const uint8_t *body,
                     size_t size)
{
    double frequency = auxi_frequency(body, size);
    recording->has_auxi = true;
    if (frequency == 0 || frequency == recording->frequency)
        return;
    if (riff->has_data && (recording->live || recording->frequency != 0))
        report_warning("%s: a tuning of %.15g Hz comes after samples, and is not used; to use it, "
                       "give --iq and --frequency",
                       recording->name, frequency);
    else
        recording->frequency = frequency;
}

/* Reads any chunk but "data", whose header has been consumed. */
static int read_chunk(struct riff *riff, struct recording *recording, const uint8_t *header)
{
    uint8_t body[AUXI_MOST_BYTES];
    uint64_t size = number(header + 4, 4, riff->big_endian);
    ssize_t got = input_read_all(recording, body, MIN(size, sizeof body));
    if (got < 0 || input_skip(recording, size - (uint64_t)got))
        return EXIT_FAILURE;
    if (is_named(header, "fmt ")) {
        struct riff_layout layout = parse_layout(body, (size_t)got, riff->big_endian);
        if (riff->has_data && memcmp(&layout, &riff->layout, sizeof layout) != 0)
            return report_failure("%s: joins WAV files of different rates, types or channels; "
                                  "give them one at a time",
                                  recording->name);
        riff->layout = layout;
    } else if (is_named(header, "ds64") && got >= 16) {
        riff->end += number(body, 8, false) - UINT32_MAX;
        riff->wide_bytes = number(body + 8, 8, false);
    } else if (is_named(header, "auxi")) {
        use_auxi(riff, recording, body, (size_t)got);
    }
    uint8_t pad = 0;
    return size % 2 && input_peek(recording, &pad, 1) && !isalnum(pad) && input_skip(recording, 1);
}

/* Reads chunks up to the samples of the next data chunk, or to the end. */
static int find_data(struct riff *riff, struct recording *recording)
{
    for (;;) {
        enum sequel sequel = look_ahead(riff, recording, 0);
        if (sequel == SEQUEL_END)
            return 0;
        uint8_t header[FILE_HEADER] = { 0 };
        bool is_file = is_file_header(header, input_peek(recording, header, sizeof header));
        if (sequel == SEQUEL_OTHER && riff->has_data && !is_named(header, "fmt ds64")) {
            report_warning("%s: ignoring all from byte %" PRIu64 ", which is no WAV chunk; if it "
                           "is samples, read them with --format and --skip",
                           recording->name, recording->position);
            return 0;
        }
        if (input_skip(recording, is_file ? FILE_HEADER : CHUNK_HEADER))
            return EXIT_FAILURE;
        if (is_file) {
            riff->big_endian = is_named(header, "RIFX");
            riff->end = recording->position - 4 + number(header + 4, 4, riff->big_endian);
            riff->wide_bytes = UINT32_MAX;
        } else if (is_named(header, "data")) {
            uint64_t size = number(header + 4, 4, riff->big_endian);
            riff->declared = size == UINT32_MAX ? MIN(riff->wide_bytes, INT64_MAX) : size;
            riff->in_data = riff->has_data = true;
            riff->has_overrun = false;
            return 0;
        } else if (read_chunk(riff, recording, header)) {
            return EXIT_FAILURE;
        }
    }
}

int riff_next_run(struct riff *riff, struct recording *recording, uint64_t *bytes)
{
    for (*bytes = 0; !*bytes; *bytes = riff->declared) {
        enum sequel sequel = look_ahead(riff, recording, riff->declared % 2);
        if (sequel == SEQUEL_END)
            return 0;
        if (sequel == SEQUEL_OTHER && riff->in_data) {
            riff->has_overrun = true;
            *bytes = WRAP;
            return 0;
        }
        riff->in_data = false;
        if (input_skip(recording, sequel == SEQUEL_PADDED_CHUNK) || find_data(riff, recording))
            return EXIT_FAILURE;
        if (!riff->in_data)
            return 0;
    }
    return 0;
}

void riff_note_early_end(const struct riff *riff, const struct recording *recording)
{
    if (riff_is_placeholder(riff->declared))
        return;
    if (riff->has_overrun)
        report_warning("%s: has more than the %" PRIu64 " bytes of samples that its header counts; "
                       "using all, to the end of the file",
                       recording->name, riff->declared);
    else
        report_warning("%s: is cut off before the %" PRIu64 " bytes of samples that its header "
                       "counts; using those that it has",
                       recording->name, riff->declared);
}
