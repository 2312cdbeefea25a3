/* A SigMF archive as a recording, through libarchive. This is the module "archive". The metadata
 * may follow the samples, so one pass finds it, and a second reads them. */
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "client/fftctl/recording/formats.h"
#include "client/fftctl/recording/sigmf_meta.h"
#include "client/fftctl/report.h"

#define BLOCK_BYTES (1 << 18)
#define META_EXTENSION ".sigmf-meta"

struct reader {
    struct archive *archive;
    struct archive_entry *entry;
    char meta_path[PATH_MAX];
};

static int fail(const struct recording *recording)
{
    const struct reader *reader = recording->state;
    const char *cause = archive_error_string(reader->archive);
    return report_failure("%s: cannot be read as a SigMF archive: %s", recording->name,
                          cause ? cause : "it is damaged");
}

static void close_archive(struct recording *recording)
{
    struct reader *reader = recording->state;
    archive_read_free(reader->archive);
}

static int start_pass(struct recording *recording)
{
    struct reader *reader = recording->state;
    int descriptor = fileno(recording->stream);
    archive_read_free(reader->archive);
    struct archive *archive = reader->archive = archive_read_new();
    if (!archive || lseek(descriptor, (off_t)recording->position, SEEK_SET) < 0)
        return report_errno(recording->name);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    return archive_read_open_fd(archive, descriptor, BLOCK_BYTES) ? fail(recording) : 0;
}

/* Moves to the next member, and gives its path, or NULL at the end. */
static int next_member(struct recording *recording, const char **path)
{
    struct reader *reader = recording->state;
    int status = archive_read_next_header(reader->archive, &reader->entry);
    *path = NULL;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return status == ARCHIVE_EOF ? 0 : fail(recording);
    *path = archive_entry_pathname(reader->entry);
    *path = *path ? *path : "";
    return 0;
}

static ssize_t unpack(struct recording *recording, void *target, size_t room)
{
    struct reader *reader = recording->state;
    ssize_t size = archive_read_data(reader->archive, target, room);
    return size < 0 ? -fail(recording) : size;
}

/* macOS adds a member "._NAME" beside each file. */
static bool is_metadata(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, META_EXTENSION) == 0 && strncmp(basename(path), "._", 2) != 0;
}

static int load_meta(struct recording *recording, struct sigmf_meta *meta)
{
    struct reader *reader = recording->state;
    uint64_t bytes = (uint64_t)archive_entry_size(reader->entry);
    char *text = bytes <= SIGMF_MOST_META_BYTES ? malloc(bytes + 1) : NULL;
    if (!text)
        return report_failure("%s: its metadata is too large", recording->name);
    ssize_t size = unpack(recording, text, bytes);
    int result = size < 0 || sigmf_meta_parse(text, (size_t)size, recording->name, meta);
    free(text);
    return result;
}

static int find_meta(struct recording *recording, struct sigmf_meta *meta)
{
    struct reader *reader = recording->state;
    for (const char *path;;) {
        if (next_member(recording, &path))
            return EXIT_FAILURE;
        if (!path)
            break;
        if (!is_metadata(path))
            continue;
        if (*reader->meta_path)
            return report_failure("%s: holds several recordings, such as %s and %s; unpack it with "
                                  "\"tar -xf\", and name one",
                                  recording->name, reader->meta_path, path);
        snprintf(reader->meta_path, sizeof reader->meta_path, "%s", path);
        if (load_meta(recording, meta))
            return EXIT_FAILURE;
    }
    if (!*reader->meta_path)
        return report_failure("%s: is an archive with no " META_EXTENSION " file; unpack it, and "
                              "name a recording",
                              recording->name);
    return 0;
}

static int find_data(struct recording *recording, const struct sigmf_meta *meta)
{
    struct reader *reader = recording->state;
    const char *path = reader->meta_path;
    size_t kept = *meta->dataset ? (size_t)(basename(path) - path) : strlen(path) - strlen("meta");
    snprintf(recording->data_path, PATH_MAX, "%.*s%s", (int)kept, path,
             *meta->dataset ? meta->dataset : "data");
    do {
        if (next_member(recording, &path))
            return EXIT_FAILURE;
    } while (path && strcasecmp(path, recording->data_path) != 0);
    if (sigmf_meta_check_samples(meta, recording->name, path))
        return EXIT_FAILURE;
    if (!path)
        return report_failure("%s: lacks its samples, %s", recording->name, recording->data_path);
    recording->unpack = unpack;
    recording->position = 0;
    recording->file_bytes = (uint64_t)archive_entry_size(reader->entry);
    return 0;
}

static int open_archive(struct recording *recording, const struct recording_hints *hints)
{
    if (!(recording->state = calloc(1, sizeof(struct reader))))
        return report_errno(recording->name);
    recording->close = close_archive;
    struct sigmf_meta meta = { 0 };
    int status = start_pass(recording) || find_meta(recording, &meta) || start_pass(recording) ||
                 find_data(recording, &meta);
    if (!status)
        status = sigmf_use_meta(recording, &meta, hints);
    sigmf_meta_release(&meta);
    return status;
}

const struct sigmf_archive sigmf_archive = { open_archive };
