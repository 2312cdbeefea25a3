#include "client/fftctl/recording/sigmf_meta.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/fftctl/report.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MOST_EXACT 0x1p53

/* An absent key changes nothing. */
static int read_number(const json_t *object, const char *key, const char *path, double *value)
{
    const json_t *found = json_object_get(object, key);
    if (!found || json_is_null(found))
        return 0;
    if (!json_is_number(found))
        return report_failure("%s: %s is not a number", path, key);
    *value = json_number_value(found);
    return 0;
}

static int read_count(const json_t *object, const char *key, const char *path, uint64_t *count)
{
    double value = (double)*count;
    if (read_number(object, key, path, &value))
        return EXIT_FAILURE;
    if (value < 0 || value > MOST_EXACT || value != floor(value))
        return report_failure("%s: %s is %g, which is not a count", path, key, value);
    *count = (uint64_t)value;
    return 0;
}

static int read_datatype(const json_t *global, const char *path, struct encoding *encoding)
{
    const char *name = json_string_value(json_object_get(global, "core:datatype"));
    if (!name)
        return report_failure("%s: has no core:datatype in its \"global\" object", path);
    if (!strchr("cCrR", *name) || !encoding_parse(name, encoding) || encoding->packed_bits ||
        strpbrk(name, "xX"))
        return report_failure("%s: core:datatype \"%.32s\" is not one of SigMF's, such as cf32_le",
                              path, name);
    if (encoding->part_bytes > 1 && !strchr(name, '_'))
        return report_failure("%s: core:datatype \"%.32s\" has no byte order; add _le or _be", path,
                              name);
    return 0;
}

/* SigMF has a reader refuse a recording that requires an extension which it does not know. */
static int check_extensions(const json_t *list, const char *path)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *extension = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(extension, "name"));
        if (json_is_false(json_object_get(extension, "optional")))
            return report_failure("%s: requires the SigMF extension \"%.64s\", which fftctl lacks; "
                                  "if the samples do not depend on it, mark it \"optional\": true",
                                  path, name ? name : "");
    }
    return 0;
}

static int read_global(const json_t *global, const char *path, struct sigmf_meta *meta)
{
    if (check_extensions(json_object_get(global, "core:extensions"), path) ||
        read_datatype(global, path, &meta->encoding) ||
        read_number(global, "core:sample_rate", path, &meta->rate) ||
        read_count(global, "core:num_channels", path, &meta->channels) ||
        read_count(global, "core:trailing_bytes", path, &meta->trailing_bytes))
        return EXIT_FAILURE;
    if (meta->rate < 0)
        return report_failure("%s: core:sample_rate is negative", path);
    if (meta->channels < 1 || meta->channels > RECORDING_MAX_CHANNELS)
        return report_failure("%s: core:num_channels is outside 1 to %d", path,
                              RECORDING_MAX_CHANNELS);
    meta->metadata_only = json_is_true(json_object_get(global, "core:metadata_only"));
    const char *dataset = json_string_value(json_object_get(global, "core:dataset"));
    if (dataset && (strchr(dataset, '/') || strlen(dataset) >= sizeof meta->dataset))
        return report_failure("%s: core:dataset must name a file in the same folder", path);
    snprintf(meta->dataset, sizeof meta->dataset, "%s", dataset ? dataset : "");
    return 0;
}

static int read_captures(const json_t *list, uint64_t offset, const char *path,
                         struct sigmf_meta *meta)
{
    if (list && !json_is_array(list) && !json_is_null(list))
        return report_failure("%s: \"captures\" is not an array", path);
    meta->capture_count = json_array_size(list) ? json_array_size(list) : 1;
    meta->captures = calloc(meta->capture_count, sizeof *meta->captures);
    if (!meta->captures)
        return report_errno(path);
    for (size_t i = 0; i < meta->capture_count; i++) {
        const json_t *entry = json_array_get(list, i);
        struct sigmf_capture *capture = &meta->captures[i];
        uint64_t start = 0;
        capture->frequency = capture->global_index = NAN;
        if (read_count(entry, "core:sample_start", path, &start) ||
            read_count(entry, "core:header_bytes", path, &capture->header_bytes) ||
            read_number(entry, "core:global_index", path, &capture->global_index) ||
            read_number(entry, "core:frequency", path, &capture->frequency))
            return EXIT_FAILURE;
        /* Indices should count from core:offset, but some writers count from 0. */
        if (i == 0 && start < offset)
            offset = 0;
        if (i && start < offset + capture[-1].first_sample)
            return report_failure("%s: the captures are not in order of core:sample_start", path);
        capture->first_sample = start - offset;
    }
    return 0;
}

int sigmf_meta_parse(const char *text, size_t bytes, const char *path, struct sigmf_meta *meta)
{
    *meta = (struct sigmf_meta){ .channels = 1 };
    size_t mark = sizeof BYTE_ORDER_MARK - 1;
    if (bytes < mark || memcmp(text, BYTE_ORDER_MARK, mark) != 0)
        mark = 0;
    if (bytes >= 4 && memchr(text, 0, 4))
        return report_failure("%s: is UTF-16 or binary; SigMF metadata must be UTF-8", path);
    json_error_t error;
    json_t *root =
        json_loadb(text + mark, bytes - mark, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!root)
        return report_failure("%s: is not JSON in UTF-8: line %d: %s", path, error.line,
                              error.text);
    const json_t *global = json_object_get(root, "global");
    uint64_t offset = 0;
    int result = read_global(global, path, meta) ||
                 read_count(global, "core:offset", path, &offset) ||
                 read_captures(json_object_get(root, "captures"), offset, path, meta);
    json_decref(root);
    return result;
}

int sigmf_meta_check_samples(const struct sigmf_meta *meta, const char *path, bool has_data_file)
{
    if (meta->metadata_only && !(*meta->dataset && has_data_file))
        return report_failure("%s: has core:metadata_only set, so there are no samples", path);
    return 0;
}

void sigmf_meta_release(struct sigmf_meta *meta)
{
    free(meta->captures);
    meta->captures = NULL;
}
