#include "client/fftctl/recording/file_name.h"

#include <math.h>
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NUMBER "([0-9][0-9.]*)"
#define SCIENTIFIC "([0-9][0-9.]*[eE+0-9]*)"

/* Whole conventions, not any number with a unit: "tone_440Hz.wav" names no tuning. A pattern's
 * first group is the frequency, and its second, if any, the rate. */
static const struct convention {
    const char *program, *format, *pattern;
} conventions[] = {
    { "GQRX", "cf32", "gqrx_[0-9]{8}_[0-9]{6}_" NUMBER "_" NUMBER "_fc" },
    { "rtl_433", NULL, "_" NUMBER "M_" NUMBER "k[._]" },
    { "rtl_433", NULL, "_" NUMBER "[kMG]?Hz_" NUMBER "[kM]?sps[._]" },
    { "osmocom", NULL, "-f" SCIENTIFIC "-s" SCIENTIFIC "[-.]" },
    { "SDR++", NULL, "baseband_" NUMBER "Hz_" },
    { "SDR#", NULL, "SDRSharp_.*_" NUMBER "k?Hz_IQ" },
    { "HDSDR", NULL, "HDSDR_.*_" NUMBER "kHz_RF" },
    { "KiwiSDR", NULL, "[0-9]{8}T[0-9]{6}Z_" NUMBER "_.*iq\\." },
};

/* The letter after the number may scale it. That is done in decimal, so 433.92M is exact. */
static double read_number(const char *name, regmatch_t group)
{
    if (group.rm_so < 0)
        return 0;
    char text[64], unit = name[group.rm_eo], *end;
    snprintf(text, sizeof text, "%.*s%s", (int)(group.rm_eo - group.rm_so), name + group.rm_so,
             unit == 'k'   ? "e3"
             : unit == 'M' ? "e6"
             : unit == 'G' ? "e9"
                           : "");
    double value = strtod(text, &end);
    return *end ? NAN : value;
}

struct file_name file_name_parse(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < sizeof conventions / sizeof *conventions; i++) {
        regex_t pattern;
        regmatch_t groups[3];
        if (regcomp(&pattern, conventions[i].pattern, REG_EXTENDED) != 0)
            continue;
        bool found = regexec(&pattern, name, 3, groups, 0) == 0;
        regfree(&pattern);
        if (!found)
            continue;
        struct file_name told = { .program = conventions[i].program,
                                  .format = conventions[i].format,
                                  .frequency = read_number(name, groups[1]),
                                  .rate = read_number(name, groups[2]) };
        if (isfinite(told.frequency) && isfinite(told.rate))
            return told;
    }
    return (struct file_name){ 0 };
}
