/* WAV and its kin, through libsndfile. This is the module "sound". */
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/recording/recording.h"
#include "client/fftctl/report.h"

/* libsndfile waits for all that it is asked for, so a live signal is taken in small steps. */
#define LIVE_FRAMES 1024
#define MOST_HEADER_BYTES 4096

static ssize_t read_sound(struct recording *recording, void *target, size_t room)
{
    SNDFILE *file = recording->state;
    size_t step = recording->channels * encoding_bytes(&recording->encoding);
    sf_count_t most = (sf_count_t)(recording->live ? MIN(room / step, LIVE_FRAMES) : room / step);
    unsigned width = recording->encoding.part_bytes;
    sf_count_t count = width == sizeof(short)   ? sf_readf_short(file, target, most)
                       : width == sizeof(float) ? sf_readf_float(file, target, most)
                                                : sf_readf_double(file, target, most);
    if (sf_error(file))
        return -report_failure("%s: %s", recording->name, sf_strerror(file));
    return count * (ssize_t)step;
}

static void close_sound(struct recording *recording)
{
    sf_close(recording->state);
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

/* libsndfile shortens the signal to fit the file, and says so only in its log. */
static bool is_cut_off(SNDFILE *file)
{
    char log[4096] = { 0 };
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log - 1);
    if (strstr(log, "does not match value from 'ds64'"))
        return true;
    const char *line = strstr(log, "\ndata : ");
    return line && memchr(line, '(', strcspn(line + 1, "\n"));
}

/* Radio programs keep the tuning in a chunk "auxi", after two Windows SYSTEMTIMEs. */
static double find_tuning(SNDFILE *file)
{
    struct {
        uint16_t year, other_times[15];
        uint32_t frequency;
    } auxi = { 0 };
    SF_CHUNK_INFO chunk = { .id = "auxi", .id_size = 4 };
    SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(file, &chunk);
    if (!found || sf_get_chunk_size(found, &chunk) || chunk.datalen < sizeof auxi)
        return 0;
    chunk.data = &auxi;
    chunk.datalen = sizeof auxi;
    /* Some keep XML under the same name. */
    bool is_binary = !sf_get_chunk_data(found, &chunk) && auxi.year >= 1970 && auxi.year < 2200;
    return is_binary ? auxi.frequency : 0;
}

static int open_sound(struct recording *recording, const struct recording_hints *hints)
{
    SF_INFO info = { 0 };
    SNDFILE *file = sf_open_fd(fileno(recording->stream), SFM_READ, &info, SF_FALSE);
    if (!file)
        return report_failure("%s: cannot be read as a sound file: %s", recording->name,
                              sf_strerror(NULL));
    recording->state = file;
    recording->read = read_sound;
    recording->close = close_sound;
    recording->encoding = choose_encoding(info.format);
    recording->channels = (uint64_t)info.channels;
    recording->rate = info.samplerate;
    recording_use_full_scale(recording);
    if (recording->live)
        return 0;
    if (!info.frames && recording->file_bytes > MOST_HEADER_BYTES)
        return report_failure("%s: its header counts no samples, as when a recorder is killed; "
                              "--format and --rate can read it as raw samples",
                              recording->name);
    if (info.frames != SF_COUNT_MAX)
        recording->length = (uint64_t)info.frames;
    if (is_cut_off(file))
        report_warning("%s: is cut off; using the %lld samples that it has", recording->name,
                       (long long)info.frames);
    double tuning = find_tuning(file);
    if (hints->iq)
        recording->frequency = tuning;
    else if (tuning > 0 && info.channels == 2)
        report_warning("%s: comes from a radio; --iq reads its channels as I and Q",
                       recording->name);
    return 0;
}

const struct recording_format sound_format = { open_sound };
