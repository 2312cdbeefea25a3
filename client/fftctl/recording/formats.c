/* Finds a recording's format, and opens it. */
#include "client/fftctl/recording/formats.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/fftctl/module.h"
#include "client/fftctl/recording/file_name.h"
#include "client/fftctl/recording/input.h"
#include "client/fftctl/recording/marks.h"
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
    return IS_AMONG(format, "sound", "wav", "w64", "aif", "aiff", "aifc", "au", "snd", "ogg", "oga",
                    "opus", "rf64", "flac", "mp1", "mp2", "mp3", "m1a", "caf", "avr", "htk", "iff",
                    "svx", "8svx", "mat", "mpc", "nist", "sph", "paf", "pvf", "sd2", "sds", "sf",
                    "voc", "wve", "xi", "vox", "gsm");
}

static bool is_container(const char *format)
{
    return is_sound(format) || IS_AMONG(format, "npy", "npz", "sigmf");
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/'))
        return "";
    size_t stem = (size_t)(dot - path), letters = strlen(".sigmf");
    bool is_archive = stem >= letters && strncasecmp(dot - letters, ".sigmf", letters) == 0 &&
                      IS_AMONG(dot + 1, "gz", "xz", "bz2", "zst", "zip", "tar");
    return is_archive ? "sigmf" : dot + 1;
}

static int refuse_compressed(const struct recording *recording, const char *command)
{
    return report_failure("%s: is compressed; unpack it first, or pipe it in: %s FILE | fftctl ...",
                          recording->name, command);
}

static int refuse_unknown(const struct recording *recording, const char *extension,
                          struct mark mark)
{
    if (IS_AMONG(extension, "gz", "xz", "bz2", "zst", "zip"))
        return report_failure("%s: is compressed; unpack it first", recording->name);
    if (mark.kind == MARK_HEADER || IS_AMONG(extension, "csv", "tsv", "txt"))
        return report_usage("%s: has %s header or is text, such as CSV. If raw samples follow a "
                            "header, give --format and --skip BYTES; else convert it to .npy",
                            recording->name, mark.name);
    return report_usage("%s: the format is unknown; give --format, such as cu8 for rtl_sdr, cs8 "
                        "for HackRF, cs16, cf32 or wav",
                        recording->name);
}

/* The format that the name gives, or NULL. */
static const char *format_by_name(const char *extension, const struct file_name *named)
{
    struct encoding encoding;
    /* A name like .s16 does not say whether the samples are real or IQ. */
    if (is_container(extension) || (encoding_parse(extension, &encoding) && encoding.is_complex))
        return extension;
    return IS_AMONG(extension, "raw") ? named->format : NULL;
}

static int open_raw(struct recording *recording, const char *format, struct mark mark,
                    const struct recording_hints *hints)
{
    /* With these, the user has said where the samples are. */
    bool is_located = hints->skip != RECORDING_UNSET || hints->packet;
    if (mark.kind == MARK_FORMAT && !is_located)
        report_warning("%s: its %s header is read as samples; leave out --format, or give --skip "
                       "BYTES",
                       recording->name, mark.name);
    if (mark.kind == MARK_HEADER && !is_located)
        report_warning("%s: seems to start with %s header, which is read as samples; give --skip "
                       "BYTES",
                       recording->name, mark.name);
    encoding_parse(format, &recording->encoding);
    return raw_open(recording, hints);
}

static int open_container(struct recording *recording, const char *format,
                          const struct recording_hints *hints)
{
    if (hints->packet)
        return report_usage("--packet is only for raw samples");
    if (IS_AMONG(format, "npy", "npz"))
        return array_open(recording, hints);
    if (IS_AMONG(format, "sigmf")) {
        const struct sigmf_archive *archive = module_find("archive", "sigmf_archive");
        return !archive || input_make_seekable(recording) ? EXIT_FAILURE
                                                          : archive->open(recording, hints);
    }
    recording->is_sound = true;
    if (wav_is_plain(recording))
        return wav_open(recording);
    const struct sound_format *sound = module_find("sound", "sound_format");
    return sound ? sound->open(recording, format) : EXIT_FAILURE;
}

/* Reads the mark at the start of the file, and moves past --skip. */
static int find_mark(struct recording *recording, const struct recording_hints *hints,
                     const char *format, struct mark *mark)
{
    uint8_t start[MARKS_TAR_BYTES];
    size_t wanted = recording->live && format ? MARKS_BYTES : sizeof start;
    *mark = marks_find(start, input_peek(recording, start, wanted));
    if (mark->kind == MARK_COMPRESSED && hints->skip != 0 &&
        !(format && IS_AMONG(format, "sigmf", "npy", "npz")))
        return refuse_compressed(recording, mark->name);
    if (hints->skip <= 0)
        return 0;
    uint64_t end = recording->position + (uint64_t)hints->skip;
    if (input_skip(recording, (uint64_t)hints->skip))
        return EXIT_FAILURE;
    if (recording->position < end)
        return report_failure("%s: is shorter than --skip", recording->name);
    *mark = marks_find(start, input_peek(recording, start, wanted));
    return 0;
}

static int open_format(struct recording *recording, const char *path, const struct file_name *named,
                       const struct recording_hints *hints)
{
    const char *format = hints->format, *extension = extension_of(path);
    if (format && !is_container(format) && !encoding_parse(format, &(struct encoding){ 0 }))
        return report_usage("--format: \"%s\" is not wav, npy, sigmf, a sound file's extension, or "
                            "a type of sample such as cu8, cs8, cs16, cf32 or s16",
                            format);
    if (IS_AMONG(extension, "sigmf-meta", "sigmf-data") && (!format || IS_AMONG(format, "sigmf"))) {
        if (hints->skip != RECORDING_UNSET || hints->packet)
            return report_usage("--skip and --packet need --format on a SigMF data file");
        return sigmf_open(recording, path, hints);
    }
    if (!format)
        format = format_by_name(extension, named);
    struct mark mark;
    int status = input_open(recording, path);
    if (status || (status = find_mark(recording, hints, format, &mark)))
        return status;
    if (mark.kind == MARK_FORMAT && (!hints->format || is_container(format)))
        format = mark.name;
    if (!format && !recording->live) {
        const struct sound_format *sound = module_find("sound", "sound_format");
        format = sound && sound->recognises(recording) ? "sound" : NULL;
    }
    if (!format)
        return refuse_unknown(recording, extension, mark);
    recording->has_named_format = format == named->format;
    return is_container(format) ? open_container(recording, format, hints)
                                : open_raw(recording, format, mark, hints);
}

/* Options come first, then the file's header, then its name. Only IQ has a centre frequency. */
static void use_tuning(struct recording *recording, const struct file_name *named,
                       const struct recording_hints *hints)
{
    char taken[3][48] = { "", "", "" };
    if (recording->has_named_format)
        snprintf(taken[0], sizeof *taken, " --format %s", named->format);
    if (recording->encoding.is_complex) {
        if (named->rate > 0 && recording->rate == 0 && !hints->has_rate) {
            recording->rate = named->rate;
            snprintf(taken[1], sizeof *taken, " --rate %.15g", named->rate);
        }
        if (named->frequency > 0 && recording->frequency == 0 && !hints->has_frequency &&
            (recording->rate > 0 || hints->has_rate)) {
            recording->frequency = named->frequency;
            snprintf(taken[2], sizeof *taken, " --frequency %.15g", named->frequency);
        }
        if (recording->has_auxi && recording->frequency == 0 && !hints->has_frequency)
            report_warning("%s: its auxi chunk gives no tuning; give --frequency", recording->name);
    } else if (recording->is_sound) {
        if (recording->channels == 2 &&
            (recording->has_auxi || named->frequency > 0 || hints->has_frequency))
            report_warning("%s: has two channels and a tuning; if they are I and Q, give --iq",
                           recording->name);
        recording->frequency = 0;
    }
    if (*taken[0] || *taken[1] || *taken[2])
        report_warning("%s: taken from the name, as %s writes it:%s%s%s", recording->name,
                       named->program, taken[0], taken[1], taken[2]);
}

int recording_open(struct recording *recording, const char *path,
                   const struct recording_hints *hints)
{
    *recording =
        (struct recording){ .channels = 1, .length = RECORDING_UNKNOWN, .gain = 1, .raw_unit = 1 };
    struct file_name named = file_name_parse(path);
    int status = open_format(recording, path, &named, hints);
    if (status)
        return status;
    if (hints->axis != RECORDING_UNSET && !recording->has_axes)
        return report_usage("--axis is only for .npy files");
    if (hints->capture != RECORDING_UNSET && !recording->has_captures)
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
    use_tuning(recording, &named, hints);
    return recording_start(recording);
}
