#include "client/fftctl/recording/recording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/recording/input.h"
#include "client/fftctl/report.h"

#define READ_AHEAD_BYTES 16384
#define WATCHED_VALUES 256
/* The power density of samples below this can underflow in single precision. */
#define TINY 1e-10f

void recording_use_full_scale(struct recording *recording)
{
    if (recording->encoding.kind == 'f')
        return;
    double half = ldexp(1, (int)encoding_part_bits(&recording->encoding) - 1);
    recording->offset = recording->encoding.kind == 'u' ? half - 0.5 : 0;
    recording->gain = 1 / half;
}

static uint64_t sample_bits(const struct recording *recording)
{
    const struct encoding *encoding = &recording->encoding;
    return recording->channels * encoding_part_bits(encoding) * (encoding->is_complex ? 2 : 1);
}

uint64_t recording_granule(const struct recording *recording)
{
    uint64_t count = 1;
    while (count * sample_bits(recording) % 8)
        count *= 2;
    return count;
}

static size_t granule_bytes(const struct recording *recording)
{
    return recording_granule(recording) * sample_bits(recording) / 8;
}

uint64_t recording_samples_in(const struct recording *recording, uint64_t bytes)
{
    return bytes / granule_bytes(recording) * recording_granule(recording);
}

uint64_t recording_sent_bytes(const struct recording *recording, uint64_t count)
{
    if (recording->encoding.packed_bits)
        return count * sample_bits(recording) / 8;
    return count * recording->channels * encoding_sent_bytes(&recording->encoding);
}

ssize_t recording_read_spans(struct recording *recording, void *target, size_t room)
{
    while (!recording->span_left) {
        if (recording->next_span == recording->span_count)
            return 0;
        const struct span *span = &recording->spans[recording->next_span++];
        recording->span_left = span->bytes;
        if (!recording->live && !recording->unpack)
            recording->position = span->start;
        else if (input_skip(recording, span->start - recording->position))
            return -1;
    }
    ssize_t size = input_read(recording, target, MIN(room, recording->span_left));
    if (size > 0)
        recording->span_left -= (uint64_t)size;
    return size;
}

int recording_use_spans(struct recording *recording, const struct span *spans, size_t count)
{
    recording->spans = calloc(count, sizeof *spans);
    if (!recording->spans)
        return report_errno(recording->name);
    memcpy(recording->spans, spans, count * sizeof *spans);
    recording->span_count = count;
    recording->read = recording_read_spans;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += spans[i].bytes;
    if (bytes != RECORDING_UNKNOWN)
        recording->length = recording_samples_in(recording, bytes);
    return 0;
}

/* Updates each channel's peak from a few samples across a block: enough to know their magnitude. */
static void watch_peaks(struct recording *recording, const uint8_t *bytes, size_t size)
{
    size_t step = granule_bytes(recording), channel_bytes = step / recording->channels;
    size_t count = size / step, stride = count / (WATCHED_VALUES / recording->channels + 1) + 1;
    for (size_t time = 0; time < count; time += stride) {
        for (size_t at = 0; at < step; at += sizeof(float)) {
            double value = encoding_part(&recording->encoding, bytes + time * step + at);
            float *peak = &recording->peaks[at / channel_bytes];
            *peak = fmaxf(*peak, fabsf((float)value));
        }
    }
}

static bool has_tiny_channel(const struct recording *recording, double gain)
{
    for (uint64_t i = 0; i < recording->channels; i++)
        if (recording->peaks[i] > 0 && recording->peaks[i] * gain < TINY)
            return true;
    return false;
}

int recording_start(struct recording *recording)
{
    struct encoding *encoding = &recording->encoding;
    size_t step = granule_bytes(recording), room = (READ_AHEAD_BYTES / step + 1) * step;
    if (!(recording->held = calloc(1, room)))
        return report_errno(recording->name);
    if (encoding->kind != 'f' || encoding->part_bytes != sizeof(float))
        return 0;
    if (!(recording->peaks = calloc(recording->channels, sizeof *recording->peaks)))
        return report_errno(recording->name);
    ssize_t size = recording->read(recording, recording->held, room);
    if (size < 0)
        return EXIT_FAILURE;
    recording->held_bytes = (size_t)size;
    watch_peaks(recording, recording->held, recording->held_bytes);
    encoding->widened = has_tiny_channel(recording, 1);
    return 0;
}

bool recording_holds_samples(const struct recording *recording)
{
    return recording->held_bytes >= granule_bytes(recording);
}

static void note_end(struct recording *recording, size_t step)
{
    recording->ended = true;
    if (recording->length != RECORDING_UNKNOWN && recording->samples_read < recording->length)
        report_warning("%s: ended after %" PRIu64 " of its %" PRIu64 " samples", recording->name,
                       recording->samples_read, recording->length);
    else if (recording->held_bytes)
        report_warning("%s: ignoring the last sample, which is cut off at %zu of %zu bytes",
                       recording->name, recording->held_bytes, step);
    if (recording->peaks && !recording->encoding.widened &&
        has_tiny_channel(recording, recording->gain))
        report_warning("%s: has samples so small that their power may underflow; scale them with "
                       "--gain, such as 1e20",
                       recording->name);
}

int recording_read(struct recording *recording, void *target, uint64_t most, uint64_t *count)
{
    size_t step = granule_bytes(recording), room = most / recording_granule(recording) * step;
    uint8_t *bytes = target;
    *count = 0;
    size_t size = MIN(recording->held_bytes, room);
    memcpy(bytes, recording->held, size);
    if (size < step) {
        ssize_t more = recording->read(recording, bytes + size, room - size);
        if (more < 0)
            return EXIT_FAILURE;
        if (more == 0)
            note_end(recording, step);
        size += (size_t)more;
        recording->held_bytes = size % step;
        memcpy(recording->held, bytes + size - size % step, size % step);
    } else {
        size -= size % step;
        recording->held_bytes -= size;
        memmove(recording->held, recording->held + size, recording->held_bytes);
    }
    *count = recording_samples_in(recording, size);
    recording->samples_read += *count;
    if (recording->peaks)
        watch_peaks(recording, bytes, size);
    encoding_convert(&recording->encoding, bytes, *count * recording->channels);
    return 0;
}

void recording_close(struct recording *recording)
{
    if (recording->close)
        recording->close(recording);
    if (recording->stream)
        fclose(recording->stream);
    if (recording->metadata)
        fclose(recording->metadata);
    free(recording->state);
    free(recording->spans);
    free(recording->held);
    free(recording->peaks);
    *recording = (struct recording){ 0 };
}
