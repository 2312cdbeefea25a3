/* A WAV file of integers or floats as a recording. libsndfile believes a header's sizes and reads
 * only one data chunk, so it gets only the WAV files that need decoding. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/recording/formats.h"
#include "client/fftctl/recording/input.h"
#include "client/fftctl/recording/riff.h"
#include "client/fftctl/report.h"

enum { TAG_INTEGER = 1, TAG_FLOAT = 3 };

enum alignment { ALIGNMENT_UNKNOWN, ALIGNMENT_LOW, ALIGNMENT_HIGH };

struct wav {
    struct riff riff;
    uint64_t first_byte, run_left;
    bool ended;
    unsigned spare_bits; /* of a sample that does not fill its four bytes */
    enum alignment alignment;
};

bool wav_is_plain(const struct recording *recording)
{
    struct riff_layout layout;
    return riff_peek_layout(recording, &layout) &&
           (layout.tag == TAG_INTEGER || layout.tag == TAG_FLOAT);
}

static ssize_t read_pipe(struct recording *recording, void *target, size_t room)
{
    struct wav *wav = recording->state;
    if (!wav->ended && !wav->run_left && riff_next_run(&wav->riff, recording, &wav->run_left))
        return -1;
    ssize_t size = wav->run_left ? input_read(recording, target, MIN(room, wav->run_left)) : 0;
    if (size > 0) {
        wav->run_left -= (uint64_t)size;
        size -= (ssize_t)riff_trailer_bytes(target, (size_t)size);
    }
    if (size == 0) {
        if (wav->run_left)
            riff_note_early_end(&wav->riff, recording);
        wav->run_left = 0;
        wav->ended = true;
    }
    return size;
}

/* The header does not say where 24 bits lie in four bytes: arecord uses the low three, and others
 * the high three. The first samples that are not silent decide, and all later ones must agree. */
static int align_high(struct recording *recording, uint8_t *bytes, size_t size)
{
    struct wav *wav = recording->state;
    uint32_t word, any = 0, ones = (UINT32_C(1) << wav->spare_bits) - 1;
    bool fits_low = true;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        uint32_t top = word >> (32 - wav->spare_bits);
        fits_low &= top == 0 || (top == ones && word << wav->spare_bits >> 31);
        any |= word;
    }
    if (any && wav->alignment == ALIGNMENT_UNKNOWN)
        wav->alignment = any & ones ? ALIGNMENT_LOW : ALIGNMENT_HIGH;
    if (wav->alignment == ALIGNMENT_LOW ? !fits_low : any & ones)
        return report_failure("%s: its samples do not fit the %u bits in four bytes that its "
                              "header declares; try --format s32 or f32, with --skip %" PRIu64,
                              recording->name, 32 - wav->spare_bits, wav->first_byte);
    for (size_t at = 0; wav->alignment == ALIGNMENT_LOW && at + sizeof word <= size;
         at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        word <<= wav->spare_bits;
        memcpy(bytes + at, &word, sizeof word);
    }
    return 0;
}

static ssize_t read_wav(struct recording *recording, void *target, size_t room)
{
    const struct wav *wav = recording->state;
    size_t done = 0;
    ssize_t size;
    do {
        size = (recording->live ? read_pipe : recording_read_spans)(
            recording, (uint8_t *)target + done, room - done);
        if (size < 0)
            return -1;
        done += (size_t)size;
    } while (wav->spare_bits && size && done % sizeof(uint32_t));
    return wav->spare_bits && align_high(recording, target, done) ? -1 : (ssize_t)done;
}

static int use_layout(struct recording *recording, struct wav *wav)
{
    const struct riff_layout *layout = &wav->riff.layout;
    unsigned width = (layout->bits + 7) / 8;
    bool is_float = layout->tag == TAG_FLOAT;
    if (!is_float && width < 4 && width > 1 && layout->block_bytes == 4 * layout->channels &&
        !layout->big_endian) {
        width = 4;
        wav->spare_bits = 32 - layout->bits;
    }
    if (!layout->channels || !layout->rate ||
        !(width == 4 || width == 8 || (layout->tag == TAG_INTEGER && width >= 1 && width <= 3)))
        return report_failure("%s: cannot read %u channels of %u bits at %u Hz; if the header is "
                              "wrong, give --format and --skip %" PRIu64,
                              recording->name, layout->channels, layout->bits, layout->rate,
                              wav->first_byte);
    if (layout->block_bytes != (width * layout->channels & UINT16_MAX))
        report_warning("%s: its header says that %u channels of %u bits take %u bytes; going by "
                       "the bits. To override that, give --format and --skip %" PRIu64,
                       recording->name, layout->channels, layout->bits, layout->block_bytes,
                       wav->first_byte);
    recording->encoding = (struct encoding){ .kind = (char)(is_float     ? 'f'
                                                            : width == 1 ? 'u'
                                                                         : 'i'),
                                             .part_bytes = width,
                                             .big_endian = layout->big_endian };
    recording->channels = layout->channels;
    recording->rate = layout->rate;
    /* --offset and --gain see what libsndfile would give: 16-bit integers, or scaled floats. */
    if (!is_float) {
        recording->raw_zero = width == 1 ? 128 : 0;
        recording->raw_unit = ldexp(1, (width <= 2 ? 16 : 1) - 8 * (int)width);
        recording->gain = width <= 2 ? 0x1p-15 : 1;
    }
    return 0;
}

/* The rest of the file, less any tags at its end. */
static uint64_t bytes_to_end(struct recording *recording)
{
    uint8_t tail[INPUT_PEEK_BYTES];
    uint64_t left = recording->file_bytes - recording->position;
    input_skip(recording, left - MIN(left, sizeof tail));
    return left - riff_trailer_bytes(tail, input_peek(recording, tail, MIN(left, sizeof tail)));
}

/* A file is walked ahead, for its length and for a tuning that follows the samples. */
static int list_runs(struct recording *recording, struct wav *wav)
{
    struct span *spans = NULL;
    size_t count = 0, room = 0;
    int result = 0;
    do {
        if (count == room) {
            struct span *grown = reallocarray(spans, room = 2 * room + 1, sizeof *spans);
            if (!grown) {
                free(spans);
                return report_errno(recording->name);
            }
            spans = grown;
        }
        struct span *span = &spans[count++];
        *span = (struct span){ recording->position, wav->run_left };
        if (span->start + span->bytes > recording->file_bytes) {
            riff_note_early_end(&wav->riff, recording);
            span->bytes = bytes_to_end(recording);
            break;
        }
        result = input_skip(recording, span->bytes) ||
                 riff_next_run(&wav->riff, recording, &wav->run_left);
    } while (!result && wav->run_left);
    result = result || recording_use_spans(recording, spans, count);
    free(spans);
    return result;
}

int wav_open(struct recording *recording)
{
    struct wav *wav = recording->state = calloc(1, sizeof *wav);
    if (!wav)
        return report_errno(recording->name);
    if (riff_next_run(&wav->riff, recording, &wav->run_left))
        return EXIT_FAILURE;
    if (!wav->run_left)
        return report_failure("%s: holds no samples%s", recording->name,
                              wav->riff.has_data ? "" : ": it ends before any data chunk");
    wav->first_byte = recording->position;
    if (use_layout(recording, wav) || (!recording->live && list_runs(recording, wav)))
        return EXIT_FAILURE;
    recording->read = read_wav;
    return 0;
}
