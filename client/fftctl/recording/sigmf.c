/* A SigMF pair as a recording. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/fftctl/recording/formats.h"
#include "client/fftctl/recording/input.h"
#include "client/fftctl/recording/sigmf_meta.h"
#include "client/fftctl/report.h"

#define EXTENSION_LETTERS (sizeof "sigmf-meta" - 1)

/* Names one file of the pair: `path` itself, or its partner in whichever case exists. */
static void name_file(char *name, const char *path, const char *lower, const char *upper)
{
    int stem = (int)(strlen(path) - EXTENSION_LETTERS);
    snprintf(name, PATH_MAX, "%.*s%s", stem, path,
             strcasecmp(path + stem, lower) == 0 ? path + stem : upper);
    if (access(name, F_OK) != 0)
        snprintf(name, PATH_MAX, "%.*s%s", stem, path, lower);
}

static int load_meta(struct recording *recording, const char *path, struct sigmf_meta *meta)
{
    FILE *stream = recording->metadata = fopen(path, "rbe");
    if (!stream)
        return report_errno(path);
    char *text = NULL;
    size_t bytes = 0, room = 0;
    int result = 0;
    while (!result && bytes == room) {
        room = MAX(2 * room, 1 << 16);
        char *grown = room <= SIGMF_MOST_META_BYTES ? realloc(text, room) : NULL;
        if (grown) {
            text = grown;
            bytes += fread(text + bytes, 1, room - bytes, stream);
        } else {
            report_failure("%s: is too large to be SigMF metadata", path);
            result = EXIT_FAILURE;
        }
    }
    if (!result)
        result = ferror(stream) ? report_errno(path) : sigmf_meta_parse(text, bytes, path, meta);
    free(text);
    return result;
}

/* Span 0 is what comes before the first capture, and span i + 1 is capture i. */
static void lay_out(const struct recording *recording, const struct sigmf_meta *meta,
                    struct span *spans)
{
    uint64_t step = meta->channels * encoding_bytes(&meta->encoding);
    uint64_t end = recording->file_bytes - MIN(meta->trailing_bytes, recording->file_bytes);
    uint64_t place = 0, sample = 0;
    bool cut_off = false;
    for (size_t i = 0; i < meta->capture_count; i++) {
        const struct sigmf_capture *capture = &meta->captures[i];
        uint64_t count = capture->first_sample - sample;
        cut_off |= count > (end - place) / step;
        spans[i] = (struct span){ place, cut_off ? end - place : count * step };
        place = MIN(place + spans[i].bytes + capture->header_bytes, end);
        sample = capture->first_sample;
    }
    spans[meta->capture_count] = (struct span){ place, end - place };
    if (cut_off)
        report_warning("%s: is cut off: it ends before its last capture starts", recording->name);
}

static int find_frequency(struct recording *recording, const struct sigmf_capture *captures,
                          size_t count)
{
    double frequency = NAN;
    for (size_t i = 0; i < count; i++) {
        if (isnan(frequency))
            frequency = captures[i].frequency;
        else if (!isnan(captures[i].frequency) && captures[i].frequency != frequency)
            return report_failure("%s: capture %zu retunes from %.15g to %.15g Hz; choose one with "
                                  "--capture, or mix them with --frequency",
                                  recording->name, i, frequency, captures[i].frequency);
    }
    recording->frequency = isnan(frequency) ? 0 : frequency;
    return 0;
}

/* A capture's core:global_index runs ahead of its place in the file by the samples lost so far. */
static void warn_of_gaps(const struct recording *recording, const struct sigmf_meta *meta)
{
    /* By default, a capture's index is its place in the file. */
    double lead = 0, lost = 0;
    size_t first_gap = 0;
    for (size_t i = 0; i < meta->capture_count; i++) {
        double next = meta->captures[i].global_index - (double)meta->captures[i].first_sample;
        if (isnan(next))
            continue;
        if (i && next != lead) {
            lost += fabs(next - lead);
            first_gap = first_gap ? first_gap : i;
        }
        lead = next;
    }
    if (first_gap)
        report_warning("%s: core:global_index shows %.15g lost samples, the first before capture "
                       "%zu; the captures are joined, so later times are early. --capture N reads "
                       "one alone",
                       recording->name, lost, first_gap);
}

int sigmf_use_meta(struct recording *recording, const struct sigmf_meta *meta,
                   const struct recording_hints *hints)
{
    recording->has_captures = true;
    recording->encoding = meta->encoding;
    recording->channels = meta->channels;
    recording->rate = meta->rate;
    recording_use_full_scale(recording);
    bool all = hints->capture == RECORDING_UNSET;
    size_t first = all ? 0 : (size_t)hints->capture;
    if (first >= meta->capture_count)
        return report_usage("--capture: those of %s are 0 to %zu", recording->name,
                            meta->capture_count - 1);
    if (!hints->has_frequency &&
        find_frequency(recording, meta->captures + first, all ? meta->capture_count : 1))
        return EXIT_FAILURE;
    if (all)
        warn_of_gaps(recording, meta);
    struct span *spans = calloc(meta->capture_count + 1, sizeof *spans);
    if (!spans)
        return report_errno(recording->name);
    lay_out(recording, meta, spans);
    int result = all ? recording_use_spans(recording, spans, meta->capture_count + 1)
                     : recording_use_spans(recording, spans + first + 1, 1);
    free(spans);
    return result;
}

static int open_data(struct recording *recording, const char *path, const struct sigmf_meta *meta)
{
    const char *slash = strrchr(path, '/');
    if (*meta->dataset)
        snprintf(recording->data_path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 2,
                 slash ? path : "./", meta->dataset);
    else
        name_file(recording->data_path, path, "sigmf-data", "SIGMF-DATA");
    if (sigmf_meta_check_samples(meta, path, access(recording->data_path, F_OK) == 0) ||
        input_open(recording, recording->data_path))
        return EXIT_FAILURE;
    return recording->live ? report_failure("%s: is not a regular file", recording->name) : 0;
}

int sigmf_open(struct recording *recording, const char *path, const struct recording_hints *hints)
{
    char meta_path[PATH_MAX];
    struct sigmf_meta meta = { 0 };
    name_file(meta_path, path, "sigmf-meta", "SIGMF-META");
    int status = load_meta(recording, meta_path, &meta) || open_data(recording, path, &meta);
    if (!status)
        status = sigmf_use_meta(recording, &meta, hints);
    sigmf_meta_release(&meta);
    return status;
}
