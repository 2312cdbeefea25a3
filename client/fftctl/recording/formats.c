/* Finds a recording's format, and opens it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "client/fftctl/module.h"
#include "client/fftctl/npy/npy.h"
#include "client/fftctl/recording/recording.h"
#include "client/fftctl/report.h"

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcasecmp(word, *list) != 0)
        list++;
    return *list;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_sound(const char *format)
{
    return IS_AMONG(format, "wav", "w64", "flac", "aif", "aiff", "ogg");
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

/* Only marks that samples cannot plausibly spell. NULL for none. */
static const char *format_by_content(const struct recording *recording)
{
    char start[12] = { 0 };
    if (recording->live || pread(fileno(recording->stream), start, sizeof start, 0) < 0)
        return NULL;
    if (memcmp(start, NPY_MAGIC, NPY_MAGIC_BYTES) == 0)
        return "npy";
    return start[0] == 'R' && memcmp(start + 8, "WAVE", 4) == 0 ? "wav" : NULL;
}

static int choose_format(const struct recording *recording, const char *extension,
                         const char **format)
{
    struct encoding encoding;
    if ((*format = format_by_content(recording)))
        return 0;
    *format = extension;
    /* A name like .s16 does not say whether the samples are real or IQ. */
    if (is_sound(extension) || IS_AMONG(extension, "npy", "npz") ||
        (encoding_parse(extension, &encoding) && encoding.is_complex))
        return 0;
    if (IS_AMONG(extension, "sigmf"))
        return report_failure("%s: is a SigMF archive; unpack it with \"tar -xf\", and name the "
                              ".sigmf-meta file",
                              recording->name);
    if (IS_AMONG(extension, "gz", "xz", "bz2", "zst", "zip"))
        return report_failure("%s: is compressed; unpack it first", recording->name);
    return report_usage("%s: the format is unknown; give --format, such as cu8 for rtl_sdr, cs8 "
                        "for HackRF, cs16, cf32 or wav",
                        recording->name);
}

static int open_raw(struct recording *recording, const char *format,
                    const struct recording_hints *hints)
{
    if (!encoding_parse(format, &recording->encoding))
        return report_usage("--format: \"%s\" is not wav, npy or a type of sample such as cu8, "
                            "cs8, cs16, cf32 or s16",
                            format);
    if (hints->channels != RECORDING_UNSET)
        recording->channels = (uint64_t)hints->channels;
    recording_use_full_scale(recording);
    struct span span = { 0, RECORDING_UNKNOWN };
    if (!recording->live) {
        /* Whoever gave us standard input may have skipped a header. */
        span.start = (uint64_t)lseek(fileno(recording->stream), 0, SEEK_CUR);
        span.bytes = span.start < recording->file_bytes ? recording->file_bytes - span.start : 0;
    }
    return recording_use_spans(recording, &span, 1);
}

static int open_format(struct recording *recording, const char *path,
                       const struct recording_hints *hints)
{
    const char *format = hints->format, *extension = extension_of(path);
    if (!format && IS_AMONG(extension, "sigmf-meta", "sigmf-data"))
        return sigmf_open(recording, path, hints);
    int status = recording_open_file(recording, path);
    if (status || (!format && (status = choose_format(recording, extension, &format))))
        return status;
    if (IS_AMONG(format, "npy", "npz"))
        return array_open(recording, hints);
    if (!is_sound(format))
        return open_raw(recording, format, hints);
    const struct recording_format *sound = module_find("sound", "sound_format");
    return sound ? sound->open(recording, hints) : EXIT_FAILURE;
}

int recording_open(struct recording *recording, const char *path,
                   const struct recording_hints *hints)
{
    *recording = (struct recording){ .channels = 1, .length = RECORDING_UNKNOWN, .gain = 1 };
    int status = open_format(recording, path, hints);
    if (status)
        return status;
    if (hints->axis != RECORDING_UNSET && !recording->has_axes)
        return report_usage("--axis is only for .npy files");
    if (hints->capture != RECORDING_UNSET && !recording->metadata)
        return report_usage("--capture is only for SigMF recordings");
    if (hints->channels != RECORDING_UNSET && (uint64_t)hints->channels != recording->channels)
        return report_usage("--channels: %s says that it has %" PRIu64, recording->name,
                            recording->channels);
    if (hints->iq && !recording->encoding.is_complex) {
        if (recording->channels % 2)
            return report_usage("--iq needs pairs of channels, and %s has %" PRIu64,
                                recording->name, recording->channels);
        recording->encoding.is_complex = true;
        recording->channels /= 2;
    }
    return 0;
}
