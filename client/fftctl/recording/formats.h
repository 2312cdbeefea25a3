/* The readers of each format. Each starts at the position of an open input, and returns 0, or
 * reports and returns an exit status. */
#ifndef FFTCTL_FORMATS_H
#define FFTCTL_FORMATS_H

#include "client/fftctl/recording/recording.h"

/* The caller sets the encoding. */
int raw_open(struct recording *recording, const struct recording_hints *hints);
int array_open(struct recording *recording, const struct recording_hints *hints);

/* Opens the input too. `path` is either file of the pair. */
int sigmf_open(struct recording *recording, const char *path, const struct recording_hints *hints);

/* Whether the input is a WAV file of integers or floats. Consumes nothing. */
bool wav_is_plain(const struct recording *recording);
int wav_open(struct recording *recording);

/* In the module "archive". */
extern const struct sigmf_archive {
    int (*open)(struct recording *recording, const struct recording_hints *hints);
} sigmf_archive;

/* In the module "sound". */
extern const struct sound_format {
    /* Whether a regular file has a header that libsndfile knows beyond doubt. Reports nothing. */
    bool (*recognises)(struct recording *recording);
    /* `format` is the extension that such a file usually has. */
    int (*open)(struct recording *recording, const char *format);
} sound_format;

#endif
