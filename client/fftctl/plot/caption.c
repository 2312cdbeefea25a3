#include "client/fftctl/plot/caption.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

const char *caption_power_unit(const struct analysis *analysis)
{
    if (analysis->spec.norm != FFTD_NORM_DENSITY)
        return "dB";
    return analysis->has_rate ? "dB/Hz" : "dB/(cycle/sample)";
}

struct label caption_method(const struct analysis *analysis, uint64_t frames, const char *per,
                            bool mixed)
{
    struct label label;
    char channels[64] = "";
    if (mixed && analysis->channels > 1)
        snprintf(channels, sizeof channels, ", mean of %" PRIu64 " channels", analysis->channels);
    else if (analysis->channels < analysis->recording.channels)
        snprintf(channels, sizeof channels, ", channel %" PRIu64, analysis->first_channel);
    const char *reduction = analysis->spec.reduce == FFTD_REDUCE_MAX ? "peak of " : "mean of ";
    snprintf(label.text, sizeof label.text, "%" PRIu64 " points, %s, %s%" PRIu64 " frame%s%s%s",
             analysis->spec.frame, analysis->window, frames == 1 ? "" : reduction, frames,
             frames == 1 ? "" : "s", per, channels);
    return label;
}

struct label caption_title(const struct analysis *analysis)
{
    struct label label = { { 0 } };
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), earlier = uselocale(utf8);
    size_t used = 0;
    for (const char *next = analysis->title; *next && used + MB_LEN_MAX < sizeof label.text;) {
        wchar_t letter;
        size_t bytes = mbrtowc(&letter, next, strlen(next), &(mbstate_t){ 0 });
        bool printable = bytes <= MB_LEN_MAX && iswprint((wint_t)letter);
        bytes = bytes <= MB_LEN_MAX ? bytes : 1;
        memcpy(label.text + used, printable ? next : "?", printable ? bytes : 1);
        used += printable ? bytes : 1;
        next += bytes;
    }
    uselocale(earlier);
    if (utf8)
        freelocale(utf8);
    return label;
}
