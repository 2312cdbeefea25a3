/* The words around a plot. */
#ifndef FFTCTL_CAPTION_H
#define FFTCTL_CAPTION_H

#include "client/fftctl/plot/scale.h"

const char *caption_power_unit(const struct analysis *analysis);
/* How the plot was made. `per` follows the count of frames. */
struct label caption_method(const struct analysis *analysis, uint64_t frames, const char *per,
                            bool mixed);
/* The title as UTF-8, with '?' for whatever is not printable. */
struct label caption_title(const struct analysis *analysis);

#endif
