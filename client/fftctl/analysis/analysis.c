#include "client/fftctl/analysis/analysis.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/report.h"

#define USUAL_SIZE 1024
#define MOST_SIZE (1 << 24)
#define NOMINAL_RATE 1e6

static int read_hints(const struct invocation *invocation, struct recording_hints *hints)
{
    *hints = (struct recording_hints){ .format = arguments_option(invocation, "format"),
                                       .channels = RECORDING_UNSET,
                                       .axis = RECORDING_UNSET,
                                       .capture = RECORDING_UNSET,
                                       .skip = RECORDING_UNSET,
                                       .has_rate = arguments_option(invocation, "rate"),
                                       .iq = arguments_option(invocation, "iq"),
                                       .has_frequency = arguments_option(invocation, "frequency") };
    if (!arguments_option(invocation, "packet") != !arguments_option(invocation, "packet-header"))
        return report_usage("--packet and --packet-header go together");
    return arguments_integer(invocation, "skip", 0, INT64_MAX, &hints->skip) ||
           arguments_integer(invocation, "packet", 1, INT32_MAX, &hints->packet) ||
           arguments_integer(invocation, "packet-header", 0, INT32_MAX, &hints->packet_header) ||
           arguments_integer(invocation, "channels", 1, RECORDING_MAX_CHANNELS, &hints->channels) ||
           arguments_integer(invocation, "axis", -FFTD_MAX_RANK, FFTD_MAX_RANK - 1, &hints->axis) ||
           arguments_integer(invocation, "capture", 0, INT32_MAX, &hints->capture);
}

static int read_framing(const struct invocation *invocation, struct fftd_spec *spec)
{
    int64_t size = USUAL_SIZE;
    if (arguments_integer(invocation, "frame", 2, MOST_SIZE, &size))
        return EXIT_USAGE;
    int64_t overlap = size / 2;
    const char *text = arguments_option(invocation, "overlap");
    if (text && strchr(text, '%')) {
        char *end;
        double percent = strtod(text, &end);
        if (end == text || strcmp(end, "%") != 0 || !(percent >= 0 && percent < 100))
            return report_usage("--overlap: \"%s\" is not a percentage below 100", text);
        overlap = MIN((int64_t)((double)size * percent / 100), size - 1);
    } else if (arguments_integer(invocation, "overlap", 0, size - 1, &overlap)) {
        return EXIT_USAGE;
    }
    spec->frame = (uint64_t)size;
    spec->hop = (uint64_t)(size - overlap);
    return 0;
}

/* The library knows the windows, and what each one needs. */
static int read_window(const char *text, struct fftd_spec *spec)
{
    char words[256];
    struct fftd_spec parsed = { .size = sizeof parsed };
    int name = (int)strcspn(text, ":");
    if (strlen(text) > 64 || strpbrk(text, " \t\n") || strcmp(text, "own") == 0)
        return report_usage("--window: \"%s\" is not a window's name", text);
    snprintf(words, sizeof words, "fft cf32 16 window=%.*s%s%s", name, text,
             text[name] ? " window_parameter=" : "", text[name] ? text + name + 1 : "");
    if (fftd_spec_parse(words, &parsed))
        return report_usage("--window NAME[:PARAMETER]: %s", fftd_last_error());
    spec->window = parsed.window;
    spec->window_parameter = parsed.window_parameter;
    return 0;
}

static int read_range(const char *text, struct analysis *analysis)
{
    char *comma, *end = NULL;
    analysis->low = strtod(text, &comma);
    if (comma != text && *comma == ',')
        analysis->high = strtod(comma + 1, &end);
    if (!end || end == comma + 1 || *end || !isfinite(analysis->high - analysis->low) ||
        analysis->low >= analysis->high)
        return report_usage("--range: \"%s\" is not a low and a high dB, such as -100,-20", text);
    return 0;
}

static int read_method(const struct invocation *invocation, struct analysis *analysis)
{
    struct fftd_spec *spec = &analysis->spec;
    const char *window = arguments_option(invocation, "window");
    const char *range = arguments_option(invocation, "range");
    unsigned detrend = 0, scaling = 0, reduction = 0;
    analysis->window = window ? window : "hann";
    analysis->linear = arguments_option(invocation, "linear");
    if (read_framing(invocation, spec) || read_window(analysis->window, spec) ||
        arguments_choice(invocation, "detrend", ANALYSIS_DETRENDS, &detrend) ||
        arguments_choice(invocation, "scaling", ANALYSIS_SCALINGS, &scaling) ||
        arguments_choice(invocation, "reduce", ANALYSIS_REDUCTIONS, &reduction) ||
        (range && read_range(range, analysis)))
        return EXIT_USAGE;
    spec->remove_mean = detrend;
    spec->norm = scaling ? FFTD_NORM_SPECTRUM : FFTD_NORM_DENSITY;
    spec->reduce = reduction ? FFTD_REDUCE_MAX : FFTD_REDUCE_MEAN;
    return 0;
}

static int read_packing(const struct invocation *invocation, struct analysis *analysis)
{
    struct recording *recording = &analysis->recording;
    const char *text = arguments_option(invocation, "levels"), *next = text;
    analysis->spec.msb_first = arguments_option(invocation, "msb-first") != NULL;
    if ((text || analysis->spec.msb_first) && !recording->encoding.packed_bits)
        return report_usage("--levels and --msb-first are only for packed types, such as u2");
    if (!text)
        return 0;
    uint32_t count = analysis->spec.level_count = 1U << recording->encoding.packed_bits;
    for (uint32_t i = 0; i < count; i++) {
        char *end;
        analysis->spec.levels[i] = strtod(next, &end);
        if (end == next || !isfinite(analysis->spec.levels[i]) || *end != (i + 1 < count ? ',' : 0))
            return report_usage("--levels: \"%s\" is not %u numbers with commas between", text,
                                count);
        next = end + 1;
    }
    recording->offset = 0;
    recording->gain = 1;
    return 0;
}

/* These options correct or complete what the file says. */
static int read_overrides(const struct invocation *invocation, struct analysis *analysis)
{
    struct recording *recording = &analysis->recording;
    int64_t channel = -1;
    if (read_packing(invocation, analysis) ||
        arguments_number(invocation, "rate", &recording->rate) ||
        arguments_number(invocation, "frequency", &recording->frequency) ||
        arguments_number(invocation, "offset", &recording->offset) ||
        arguments_positive(invocation, "gain", &recording->gain) ||
        arguments_integer(invocation, "channel", 0, (int64_t)recording->channels - 1, &channel))
        return EXIT_USAGE;
    analysis->has_rate = recording->rate > 0;
    if (!analysis->has_rate && arguments_option(invocation, "rate"))
        return report_usage("--rate must be above 0");
    if (!analysis->has_rate && recording->frequency != 0)
        return report_usage("%s: a centre frequency needs a rate; give --rate", recording->name);
    analysis->rate = analysis->has_rate ? recording->rate : 1;
    analysis->first_channel = (uint64_t)MAX(channel, 0);
    analysis->channels = channel < 0 ? recording->channels : 1;
    return 0;
}

static int complete_spec(struct analysis *analysis)
{
    const struct recording *recording = &analysis->recording;
    struct fftd_spec *spec = &analysis->spec;
    bool is_complex = recording->encoding.is_complex;
    spec->transform = is_complex ? FFTD_FFT : FFTD_RFFT;
    spec->fftshift = is_complex;
    spec->one_sided = !is_complex;
    spec->dtype = encoding_dtype(&recording->encoding);
    spec->rank = recording->channels > 1 ? 2 : 1;
    spec->shape[1] = spec->rank == 2 ? recording->channels : 0;
    spec->axis_count = 1;
    spec->offset = recording->raw_zero + recording->offset / recording->raw_unit;
    spec->gain = recording->gain * recording->raw_unit;
    spec->scale = spec->norm == FFTD_NORM_DENSITY ? 1 / analysis->rate : 1;
    spec->form = FFTD_FORM_POWER;
    spec->group = 1;
    struct fftd_layout layout = { .size = sizeof layout };
    if (fftd_spec_layout(spec, &layout))
        return report_failure("%s: %s", recording->name, fftd_last_error());
    analysis->dtype = layout.dtype;
    analysis->bins = is_complex ? spec->frame : spec->frame / 2 + 1;
    return 0;
}

int analysis_open(struct analysis *analysis, const struct invocation *invocation)
{
    *analysis = (struct analysis){ .spec.size = sizeof analysis->spec, .low = NAN, .high = NAN };
    struct recording *recording = &analysis->recording;
    struct recording_hints hints;
    const char *path = invocation->operands[0], *slash = strrchr(path, '/');
    if (read_hints(invocation, &hints) || read_method(invocation, analysis))
        return EXIT_USAGE;
    int status = recording_open(recording, path, &hints);
    if (status || (status = read_overrides(invocation, analysis)))
        return status;
    analysis->title = arguments_option(invocation, "title");
    if (!analysis->title)
        analysis->title = slash ? slash + 1 : recording->stream == stdin ? recording->name : path;
    return analysis_check_length(analysis, recording->length) || complete_spec(analysis);
}

void analysis_close(struct analysis *analysis)
{
    recording_close(&analysis->recording);
}

int analysis_check_length(const struct analysis *analysis, uint64_t samples)
{
    const struct recording *recording = &analysis->recording;
    if (samples >= analysis->spec.frame)
        return 0;
    if (!samples)
        return report_failure("%s: holds no samples", recording->name);
    return report_failure(
        "%s: has %" PRIu64 " samples, and a frame needs %" PRIu64 "; give a smaller --frame%s",
        recording->name, samples, analysis->spec.frame,
        recording->has_axes && recording->channels > 1 ? " or another --axis" : "");
}

uint64_t analysis_frames(const struct analysis *analysis)
{
    uint64_t length = analysis->recording.length;
    if (length == RECORDING_UNKNOWN)
        return length;
    return (length - analysis->spec.frame) / analysis->spec.hop + 1;
}

uint64_t analysis_frames_in(const struct analysis *analysis, double seconds)
{
    double samples = seconds * (analysis->has_rate ? analysis->rate : NOMINAL_RATE);
    return (uint64_t)fmin(fmax(round(samples / (double)analysis->spec.hop), 1), INT32_MAX);
}

double analysis_frequency(const struct analysis *analysis, double bin)
{
    uint64_t middle = analysis->spec.fftshift ? analysis->spec.frame / 2 : 0;
    return analysis->recording.frequency +
           (bin - (double)middle) * analysis->rate / (double)analysis->spec.frame;
}

double analysis_merge(const struct analysis *analysis, double total, double earlier, double power,
                      double frames)
{
    if (analysis->spec.reduce == FFTD_REDUCE_MAX)
        return isnan(total) || total > power ? total : power;
    return (total * earlier + power * frames) / (earlier + frames);
}

void analysis_mix(const struct analysis *analysis, const double *power, double *mixed)
{
    memset(mixed, 0, analysis->bins * sizeof *mixed);
    for (uint64_t channel = 0; channel < analysis->channels; channel++)
        for (uint64_t bin = 0; bin < analysis->bins; bin++)
            mixed[bin] += *power++ / (double)analysis->channels;
}
