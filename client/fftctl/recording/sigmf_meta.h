/* The metadata of a SigMF recording, parsed from memory. */
#ifndef FFTCTL_SIGMF_META_H
#define FFTCTL_SIGMF_META_H

#include <limits.h>

#include "client/fftctl/recording/recording.h"

#define SIGMF_MOST_META_BYTES (256 << 20)

struct sigmf_capture {
    uint64_t first_sample; /* counted from the start of the data file */
    uint64_t header_bytes;
    double global_index; /* of its first sample in the radio's own count; NaN: not given */
    double frequency;    /* NaN: not given */
};

struct sigmf_meta {
    struct encoding encoding;
    uint64_t channels, trailing_bytes;
    double rate;                    /* 0: not given */
    char dataset[NAME_MAX + 1];     /* empty: the usual name */
    struct sigmf_capture *captures; /* at least one, in order */
    size_t capture_count;
    bool metadata_only;
};

/* Returns 0, or reports under `path` and returns EXIT_FAILURE. Release it even then. */
int sigmf_meta_parse(const char *text, size_t bytes, const char *path, struct sigmf_meta *meta);
void sigmf_meta_release(struct sigmf_meta *meta);

/* Fails if the metadata says that there are no samples. SigMF has core:metadata_only ignored when
 * core:dataset names a file that exists. */
int sigmf_meta_check_samples(const struct sigmf_meta *meta, const char *path, bool has_data_file);

/* Makes a recording of the open data file that `meta` describes. Returns an exit status. */
int sigmf_use_meta(struct recording *recording, const struct sigmf_meta *meta,
                   const struct recording_hints *hints);

#endif
