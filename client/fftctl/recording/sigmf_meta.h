/* The metadata of a SigMF recording, parsed from memory. */
#ifndef FFTCTL_SIGMF_META_H
#define FFTCTL_SIGMF_META_H

#include <limits.h>

#include "client/fftctl/encoding.h"

struct sigmf_capture {
    uint64_t first_sample; /* counted from the start of the data file */
    uint64_t header_bytes;
    double frequency; /* NaN: not given */
};

struct sigmf_meta {
    struct encoding encoding;
    uint64_t channels, trailing_bytes;
    double rate;                    /* 0: not given */
    char dataset[NAME_MAX + 1];     /* empty: the usual name */
    struct sigmf_capture *captures; /* at least one, in order */
    size_t capture_count;
};

/* Returns 0, or reports under `path` and returns EXIT_FAILURE. Release it even then. */
int sigmf_meta_parse(const char *text, size_t bytes, const char *path, struct sigmf_meta *meta);
void sigmf_meta_release(struct sigmf_meta *meta);

#endif
