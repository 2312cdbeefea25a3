/* What `spectrum` and `waterfall` compute from a recording. A function that returns int returns 0,
 * or reports and returns an exit status. */
#ifndef FFTCTL_ANALYSIS_H
#define FFTCTL_ANALYSIS_H

#include <fftd.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/recording/recording.h"

#define ANALYSIS_DETRENDS "none|constant"
#define ANALYSIS_SCALINGS "density|spectrum"
#define ANALYSIS_REDUCTIONS "mean|max"

#define ANALYSIS_OPTIONS                                                                           \
    { "output", "FILE", "Or -o. Write .csv, .npy or .png; - is CSV on standard output" },          \
        { "format", "cu8|cs8|cs16|cf32|wav|npy|sigmf|TYPE",                                        \
          "The input's (default: by the file)" },                                                  \
        { "skip", "BYTES", "Skip a header at the start of the input" },                            \
        { "packet", "BYTES", "Raw samples come in packets of so many bytes" },                     \
        { "packet-header", "BYTES", "Skip a header before each packet" },                          \
        { "levels", "LIST", "The value of each code of a packed type, such as -3,-1,1,3 for u2" }, \
        { "msb-first", NULL, "A byte's first packed part is in its highest bits" },                \
        { "rate", "HZ", "Samples a second, such as 2.4M (default: the file's)" },                  \
        { "frequency", "HZ", "The centre frequency (default: the file's, else 0)" },               \
        { "iq", NULL, "Take each pair of channels as I and Q" },                                   \
        { "channels", "N", "Interleaved channels in a raw file (default: 1)" },                    \
        { "channel", "N", "Keep one channel, counted from 0 (default: all)" },                     \
        { "axis", "N", "The axis of a .npy file that is time (default: the last)" },               \
        { "capture", "N", "Keep one capture of a SigMF recording (default: all)" },                \
        { "offset", "X", "A sample is (raw - offset) * gain (default: the range's middle)" },      \
        { "gain", "X", "(default: full scale is 1)" },                                             \
        { "frame", "N", "Samples in a frame (default: 1024)" },                                    \
        { "overlap", "N", "Samples that frames share, or a percentage (default: 50%)" },           \
        { "window", "hann|hamming|blackman|blackmanharris|nuttall|flattop|bartlett|boxcar|NAME",   \
          "Also tukey:ALPHA and kaiser:BETA (default: hann)" },                                    \
        { "detrend", ANALYSIS_DETRENDS, "constant removes each frame's mean (default: none)" },    \
        { "scaling", ANALYSIS_SCALINGS, "Power per hertz (default), or a tone's power" },          \
        { "reduce", ANALYSIS_REDUCTIONS, "Average the frames (default), or hold their peaks" },    \
        { "linear", NULL, "Write power instead of dB to CSV and .npy" },                           \
        { "range", "LOW,HIGH", "The dB that a plot spans (default: to fit)" },                     \
    {                                                                                              \
        "title", "TEXT", "The plot's (default: the file's name)"                                   \
    }

struct analysis {
    struct recording recording;
    struct fftd_spec spec; /* of a stream; the command sets its `group` */
    uint32_t dtype;        /* of the results */
    uint64_t bins;
    uint64_t first_channel, channels; /* those that are kept */
    bool has_rate, linear;
    double rate;      /* 1 if unknown */
    double low, high; /* --range, or NaN */
    const char *title;
    const char *window;
};

/* Reads the options and opens the recording. Close it even after a failure. */
int analysis_open(struct analysis *analysis, const struct invocation *invocation);
void analysis_close(struct analysis *analysis);

/* Fails if `samples` make no frame. */
int analysis_check_length(const struct analysis *analysis, uint64_t samples);
/* RECORDING_UNKNOWN for a signal of unknown length. */
uint64_t analysis_frames(const struct analysis *analysis);
/* The frames in about this time, at least one. An unknown rate counts as a million a second. */
uint64_t analysis_frames_in(const struct analysis *analysis, double seconds);

double analysis_frequency(const struct analysis *analysis, double bin);
/* Adds `power`, the result of `frames` frames, to `total`, that of `earlier` ones. NaN spreads. */
double analysis_merge(const struct analysis *analysis, double total, double earlier, double power,
                      double frames);
/* Averages channels x bins powers over the channels. */
void analysis_mix(const struct analysis *analysis, const double *power, double *mixed);

#endif
