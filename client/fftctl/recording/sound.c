/* Sound files, through libsndfile. This is the module "sound".
 *
 * A file may be a chain: whole streams, one after another. libsndfile stops after the first, or
 * takes the next header for samples, so it is shown one stream at a time, as if that were the whole
 * file. */
#include <inttypes.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/fftctl/recording/auxi.h"
#include "client/fftctl/recording/formats.h"
#include "client/fftctl/recording/input.h"
#include "client/fftctl/recording/riff.h"
#include "client/fftctl/report.h"

/* libsndfile waits for all that it is asked for, so a live signal needs small steps. They are all
 * the same, since some of its decoders lose a sample on an odd count. */
#define BLOCK_FRAMES 1024
/* More than this after the last sample is unlikely to be only tags. */
#define MOST_TAG_BYTES 4096
#define NIST_HEADER_BYTES 1024
#define SCAN_BYTES 65536
/* First pages that lie closer than this belong to Ogg streams that play side by side. */
#define LEAST_STREAM_BYTES 128

struct sound {
    SNDFILE *file;
    SF_INFO info;
    int descriptor;
    sf_count_t start, end, position; /* the stream's place in the file, and a place in the stream */
    bool by_path, ended;
    void *block;
    size_t block_bytes, block_given;
};

static sf_count_t stream_length(void *context)
{
    const struct sound *sound = context;
    return sound->end - sound->start;
}

static sf_count_t stream_tell(void *context)
{
    return ((const struct sound *)context)->position;
}

static sf_count_t stream_seek(sf_count_t offset, int whence, void *context)
{
    struct sound *sound = context;
    sf_count_t place = whence == SEEK_CUR   ? sound->position
                       : whence == SEEK_END ? stream_length(sound)
                                            : 0;
    if (__builtin_add_overflow(place, offset, &place) || place < 0)
        return -1;
    return sound->position = place;
}

static sf_count_t stream_read(void *target, sf_count_t bytes, void *context)
{
    struct sound *sound = context;
    bytes = MIN(bytes, stream_length(sound) - sound->position);
    ssize_t size =
        bytes > 0 ? pread(sound->descriptor, target, (size_t)bytes, sound->start + sound->position)
                  : 0;
    sound->position += MAX(size, 0);
    return MAX(size, 0);
}

/* The bytes at a stream's start that every stream of its format has; 0 for other formats. */
static size_t mark_length(const char *start)
{
    static const struct {
        char name[5];
        size_t length;
    } marks[] = { { "OggS", 14 }, { "fLaC", 8 }, { "riff", 16 }, { "NIST", 16 }, { "Crea", 16 } };
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (memcmp(start, marks[i].name, 4) == 0)
            return marks[i].length;
    return 0;
}

/* Where the stream after the one at `start` begins, or else `end`. */
static sf_count_t find_next_stream(int descriptor, sf_count_t start, sf_count_t end)
{
    char block[SCAN_BYTES], mark[16];
    if (pread(descriptor, mark, sizeof mark, start) != sizeof mark)
        return end;
    size_t length = mark_length(mark);
    ssize_t size;
    for (sf_count_t at = start + 1;
         length && (size = pread(descriptor, block, sizeof block, at)) >= (ssize_t)length;
         at += size - (ssize_t)length + 1) {
        const char *found = memmem(block, (size_t)size, mark, length);
        if (found)
            return MIN(at + (found - block), end);
    }
    return end;
}

/* Opens the stream at `sound->end`. */
static SNDFILE *open_stream(const struct recording *recording, struct sound *sound, SF_INFO *info)
{
    static SF_VIRTUAL_IO calls = {
        .get_filelen = stream_length, .seek = stream_seek, .read = stream_read, .tell = stream_tell
    };
    sound->descriptor = fileno(recording->stream);
    sound->start = sound->end;
    sound->end =
        find_next_stream(sound->descriptor, sound->start, (sf_count_t)recording->file_bytes);
    sound->position = 0;
    return sf_open_virtual(&calls, SFM_READ, info, sound);
}

static int refuse(const struct recording *recording, struct sound *sound)
{
    if (!recording->live && (uint64_t)sound->end < recording->file_bytes &&
        stream_length(sound) < LEAST_STREAM_BYTES)
        return report_failure("%s: has several streams side by side; extract one first",
                              recording->name);
    return report_failure("%s: cannot be read as a sound file%s: %s", recording->name,
                          recording->live ? " from a pipe, so try a regular file" : "",
                          sf_strerror(NULL));
}

/* libsndfile shortens the signal to fit the file, and says so only in its log. */
static bool is_cut_off(SNDFILE *file, const SF_INFO *info)
{
    static const char *const size_lines[] = { "\ndata : ", "\nriff : ", " SSND : ",
                                              "Data Size   : ", " BODY : " };
    char log[16384] = { 0 };
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log - 1);
    /* A whole Opus file may also be said to end unexpectedly, but its length is known. */
    bool has_no_end = info->frames == SF_COUNT_MAX;
    bool is_short = strstr(log, "lacks an end-of-stream bit") ||
                    (has_no_end && strstr(log, "ended unexpectedly")) ||
                    strstr(log, "a truncated file") ||
                    strstr(log, "does not match value from 'ds64'");
    for (size_t i = 0; i < sizeof size_lines / sizeof *size_lines; i++) {
        char *line = strstr(log, size_lines[i]), *rest;
        if (!line)
            continue;
        uint64_t declared = strtoull(line + strlen(size_lines[i]), &rest, 10);
        bool is_from_sox = declared >> 16 == 0x7f00 || declared >> 16 == 0x7eff; /* in AIFF */
        is_short |= strncmp(rest, " (should be ", 12) == 0 &&
                    strtoull(rest + 12, NULL, 10) + 1 < declared &&
                    !riff_is_placeholder(declared) && !is_from_sox;
    }
    return is_short;
}

/* libsndfile does not compare a NIST file's length with its header. */
static bool is_short_nist(const struct sound *sound)
{
    static const char key[] = "\nsample_count -i ";
    char header[NIST_HEADER_BYTES + 1] = { 0 };
    if ((sound->info.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_NIST ||
        pread(sound->descriptor, header, NIST_HEADER_BYTES, sound->start) < 0)
        return false;
    const char *line = strstr(header, key);
    return line && strtoll(line + strlen(key), NULL, 10) > sound->info.frames;
}

/* A stale size in a header, or a chain that was not found, leaves bytes unread. */
static void warn_if_more_follows(struct recording *recording, struct sound *sound)
{
    char rest[MOST_TAG_BYTES + 1];
    bool is_ogg = (sound->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG;
    if (recording->live &&
        input_read_all(recording, rest, is_ogg ? 1 : sizeof rest) > (is_ogg ? 0 : MOST_TAG_BYTES))
        report_warning("%s: ignoring what follows the first stream; save the pipe to a file, or "
                       "decode it to WAV",
                       recording->name);
    if (!recording->live && !sound->by_path && !is_ogg &&
        stream_length(sound) - sound->position > MOST_TAG_BYTES)
        report_warning("%s: ignoring %" PRId64 " bytes after the samples that its header counts; "
                       "if they are more than tags, convert the file to WAV with another decoder",
                       recording->name, stream_length(sound) - sound->position);
}

static int open_next_stream(struct recording *recording, struct sound *sound)
{
    SF_INFO info = { 0 };
    sf_close(sound->file);
    if (!(sound->file = open_stream(recording, sound, &info)))
        return refuse(recording, sound);
    if (info.channels != sound->info.channels || info.samplerate != sound->info.samplerate ||
        info.format != sound->info.format)
        return report_failure("%s: chains streams of different rates, types or channels; split it "
                              "at byte %" PRId64,
                              recording->name, sound->start);
    sound->info = info;
    return 0;
}

/* Leaves the block empty at the end. */
static int decode_block(struct recording *recording, struct sound *sound)
{
    unsigned width = recording->encoding.part_bytes;
    sound->block_bytes = sound->block_given = 0;
    while (!sound->ended) {
        SNDFILE *file = sound->file;
        sf_count_t count = width == sizeof(short) ? sf_readf_short(file, sound->block, BLOCK_FRAMES)
                           : width == sizeof(float)
                               ? sf_readf_float(file, sound->block, BLOCK_FRAMES)
                               : sf_readf_double(file, sound->block, BLOCK_FRAMES);
        if (sf_error(file))
            return report_failure("%s: is damaged or cut off: %s", recording->name,
                                  sf_strerror(file));
        sound->block_bytes = (size_t)(count * sound->info.channels) * width;
        if (count)
            break;
        if (is_cut_off(file, &sound->info) || is_short_nist(sound))
            report_warning("%s: is cut off; using the samples that it has", recording->name);
        warn_if_more_follows(recording, sound);
        sound->ended = recording->live || (uint64_t)sound->end == recording->file_bytes;
        if (!sound->ended && open_next_stream(recording, sound))
            return EXIT_FAILURE;
    }
    return 0;
}

static ssize_t read_sound(struct recording *recording, void *target, size_t room)
{
    struct sound *sound = recording->state;
    if (sound->block_given == sound->block_bytes && decode_block(recording, sound))
        return -1;
    size_t size = MIN(room, sound->block_bytes - sound->block_given);
    memcpy(target, (char *)sound->block + sound->block_given, size);
    sound->block_given += size;
    return (ssize_t)size;
}

static void close_sound(struct recording *recording)
{
    const struct sound *sound = recording->state;
    if (sound->file)
        sf_close(sound->file);
    free(sound->block);
}

static bool decodes_without_seeking(int format)
{
    int type = format & SF_FORMAT_TYPEMASK, codec = format & SF_FORMAT_SUBMASK;
    bool is_simple = codec <= SF_FORMAT_ALAW; /* integers, floats, mu-law and A-law */
    if (type == SF_FORMAT_WAV || type == SF_FORMAT_WAVEX)
        return is_simple || codec == SF_FORMAT_IMA_ADPCM || codec == SF_FORMAT_MS_ADPCM;
    return is_simple && (type == SF_FORMAT_AIFF || type == SF_FORMAT_AU || type == SF_FORMAT_W64);
}

/* Whether a pipe can be decoded as it comes, and if so whether its header has a real length.
 * libsndfile is asked about a copy of the first bytes. A device cannot be copied, so it is tried.
 */
static bool can_stream(const struct recording *recording, bool *has_length)
{
    char start[INPUT_PEEK_BYTES];
    size_t size = input_peek(recording, start, sizeof start);
    if (size < 4 || memcmp(start, "OggS", 4) == 0)
        return true;
    SF_INFO info = { 0 };
    int copy = memfd_create("fftctl", MFD_CLOEXEC);
    if (copy < 0)
        return false;
    bool is_known = strchr("RrF.", *start) && pwrite(copy, start, size, 0) == (ssize_t)size;
    SNDFILE *file = is_known ? sf_open_fd(copy, SFM_READ, &info, SF_FALSE) : NULL;
    if (file) {
        *has_length = is_cut_off(file, &info);
        sf_close(file);
    }
    close(copy);
    /* In a pipe libsndfile ignores a W64 header's length, and so would miss a cut or a chain. */
    bool is_whole_w64 = *has_length && (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_W64;
    return file && decodes_without_seeking(info.format) && !is_whole_w64;
}

static struct encoding choose_encoding(int format)
{
    switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_PCM_16:
        return (struct encoding){ .kind = 'i', .part_bytes = sizeof(short) };
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_DOUBLE:
        return (struct encoding){ .kind = 'f', .part_bytes = sizeof(double) };
    default:
        return (struct encoding){ .kind = 'f', .part_bytes = sizeof(float) };
    }
}

static void find_tuning(struct recording *recording, SNDFILE *file)
{
    uint8_t body[AUXI_MOST_BYTES] = { 0 };
    SF_CHUNK_INFO chunk = { .id = "auxi", .id_size = 4 };
    SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(file, &chunk);
    if (!found || sf_get_chunk_size(found, &chunk) || !chunk.datalen)
        return;
    chunk.data = body;
    chunk.datalen = MIN(chunk.datalen, sizeof body);
    recording->has_auxi = true;
    if (!sf_get_chunk_data(found, &chunk))
        recording->frequency = auxi_frequency(body, chunk.datalen);
}

static int open_sound(struct recording *recording, const char *format)
{
    bool has_length = false;
    if (recording->live && !can_stream(recording, &has_length) && input_make_seekable(recording))
        return EXIT_FAILURE;
    struct sound *sound = recording->state = calloc(1, sizeof *sound);
    if (!sound)
        return report_errno(recording->name);
    recording->read = read_sound;
    recording->close = close_sound;
    SF_INFO *info = &sound->info;
    /* These have no header, or keep it in a second file, so libsndfile needs the name. */
    sound->by_path =
        recording->stream != stdin && !recording->position &&
        (!strcasecmp(format, "sd2") || !strcasecmp(format, "vox") || !strcasecmp(format, "gsm"));
    sound->end = (sf_count_t)(sound->by_path ? recording->file_bytes : recording->position);
    sound->file = recording->live  ? sf_open_fd(fileno(recording->stream), SFM_READ, info, SF_FALSE)
                  : sound->by_path ? sf_open(recording->name, SFM_READ, info)
                                   : open_stream(recording, sound, info);
    if (!sound->file)
        return refuse(recording, sound);
    recording->encoding = choose_encoding(info->format);
    recording->channels = (uint64_t)info->channels;
    recording->rate = info->samplerate;
    recording_use_full_scale(recording);
    if (!(sound->block = calloc(BLOCK_FRAMES * recording->channels, sizeof(double))))
        return report_errno(recording->name);
    if (recording->live) {
        recording->length = has_length ? (uint64_t)info->frames : RECORDING_UNKNOWN;
        return 0;
    }
    if (!info->frames && recording->file_bytes > MOST_TAG_BYTES)
        return report_failure("%s: its header counts no samples, as when a recorder is killed; "
                              "--format, --skip and --rate can read it as raw samples",
                              recording->name);
    if (info->frames != SF_COUNT_MAX && (uint64_t)sound->end == recording->file_bytes)
        recording->length = (uint64_t)info->frames;
    find_tuning(recording, sound->file);
    return 0;
}

/* MPEG, MPC 2000 and HTK files have marks so short that raw samples often spell them. */
static bool recognises(struct recording *recording)
{
    uint8_t first = 0;
    struct sound sound = { .end = (sf_count_t)recording->position };
    input_peek(recording, &first, 1);
    SNDFILE *file = first == 0xff ? NULL : open_stream(recording, &sound, &sound.info);
    int type = sound.info.format & SF_FORMAT_TYPEMASK;
    if (file)
        sf_close(file);
    return file && type != SF_FORMAT_MPC2K && type != SF_FORMAT_HTK;
}

const struct sound_format sound_format = { .recognises = recognises, .open = open_sound };
