#include "client/fftctl/recording/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/fftctl/report.h"

/* A radio drops samples when its pipe is full, and the usual one holds only milliseconds. */
#define PIPE_BYTES (1 << 20)

int recording_open_file(struct recording *recording, const char *path)
{
    struct stat file;
    bool is_standard = strcmp(path, "-") == 0;
    recording->name = is_standard ? "standard input" : path;
    recording->stream = is_standard ? stdin : fopen(path, "rbe");
    if (!recording->stream || fstat(fileno(recording->stream), &file) != 0)
        return report_errno(recording->name);
    if (S_ISDIR(file.st_mode))
        return report_failure("%s: is a directory", recording->name);
    if (isatty(fileno(recording->stream)) && is_standard)
        return report_usage("standard input is a terminal: pipe samples in, or name a file");
    setvbuf(recording->stream, NULL, _IONBF, 0);
    recording->live = !S_ISREG(file.st_mode);
    recording->file_bytes = recording->live ? RECORDING_UNKNOWN : (uint64_t)file.st_size;
    if (S_ISFIFO(file.st_mode))
        fcntl(fileno(recording->stream), F_SETPIPE_SZ, PIPE_BYTES);
    return recording->file_bytes ? 0 : report_failure("%s: is empty", recording->name);
}

void recording_use_full_scale(struct recording *recording)
{
    if (recording->encoding.kind == 'f')
        return;
    double half = ldexp(1, 8 * (int)recording->encoding.part_bytes - 1);
    recording->offset = recording->encoding.kind == 'u' ? half - 0.5 : 0;
    recording->gain = 1 / half;
}

static ssize_t read_spans(struct recording *recording, void *target, size_t room)
{
    int descriptor = fileno(recording->stream);
    while (!recording->span_left) {
        if (recording->next_span == recording->span_count)
            return 0;
        const struct span *span = &recording->spans[recording->next_span++];
        recording->span_left = span->bytes;
        if (!recording->live && lseek(descriptor, (off_t)span->start, SEEK_SET) < 0)
            return -report_errno(recording->name);
    }
    ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, target, MIN(room, recording->span_left)));
    if (size < 0)
        return -report_errno(recording->name);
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
    recording->read = read_spans;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += spans[i].bytes;
    if (bytes != RECORDING_UNKNOWN)
        recording->length = bytes / (recording->channels * encoding_bytes(&recording->encoding));
    return 0;
}

static void note_end(struct recording *recording, size_t step)
{
    recording->ended = true;
    if (recording->length != RECORDING_UNKNOWN && recording->samples_read < recording->length)
        report_warning("%s: ended after %" PRIu64 " of its %" PRIu64 " samples", recording->name,
                       recording->samples_read, recording->length);
    else if (recording->partial_bytes)
        report_warning("%s: ignoring the last sample, which is cut off at %zu of %zu bytes",
                       recording->name, recording->partial_bytes, step);
}

int recording_read(struct recording *recording, void *target, uint64_t most, uint64_t *count)
{
    size_t step = recording->channels * encoding_bytes(&recording->encoding);
    uint8_t *bytes = target;
    *count = 0;
    if (!recording->partial && !(recording->partial = calloc(1, step)))
        return report_errno(recording->name);
    size_t held = recording->partial_bytes;
    memcpy(bytes, recording->partial, held);
    ssize_t size = recording->read(recording, bytes + held, most * step - held);
    if (size < 0)
        return EXIT_FAILURE;
    if (size == 0)
        note_end(recording, step);
    held += (size_t)size;
    *count = held / step;
    recording->samples_read += *count;
    recording->partial_bytes = held % step;
    memcpy(recording->partial, bytes + *count * step, recording->partial_bytes);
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
    free(recording->spans);
    free(recording->partial);
    *recording = (struct recording){ 0 };
}
