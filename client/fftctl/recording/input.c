#include "client/fftctl/recording/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/fftctl/report.h"

/* A radio drops samples when its pipe is full, and the usual one holds only milliseconds. */
#define PIPE_BYTES (1 << 20)
#define BLOCK_BYTES 65536
#define PEEK_RETRY_MS 2

int input_open(struct recording *recording, const char *path)
{
    struct stat file;
    bool is_standard = strcmp(path, "-") == 0;
    recording->name = is_standard ? "standard input" : path;
    recording->stream = is_standard ? stdin : fopen(path, "rbe");
    if (!recording->stream || fstat(fileno(recording->stream), &file) != 0)
        return report_errno(recording->name);
    int descriptor = fileno(recording->stream);
    if (S_ISDIR(file.st_mode))
        return report_failure("%s: is a directory", recording->name);
    if (isatty(descriptor) && is_standard)
        return report_usage("standard input is a terminal: pipe samples in, or name a file");
    setvbuf(recording->stream, NULL, _IONBF, 0);
    recording->live = !S_ISREG(file.st_mode);
    recording->file_bytes = recording->live ? RECORDING_UNKNOWN : (uint64_t)file.st_size;
    /* Whoever gave us standard input may have skipped a header. */
    if (!recording->live)
        recording->position = MIN((uint64_t)lseek(descriptor, 0, SEEK_CUR), recording->file_bytes);
    if (S_ISFIFO(file.st_mode))
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    return recording->file_bytes ? 0 : report_failure("%s: is empty", recording->name);
}

ssize_t input_read(struct recording *recording, void *target, size_t room)
{
    int descriptor = fileno(recording->stream);
    ssize_t size;
    if (recording->unpack)
        size = recording->unpack(recording, target, room);
    else if (recording->live)
        size = TEMP_FAILURE_RETRY(read(descriptor, target, room));
    else
        size = pread(descriptor, target, room, (off_t)recording->position);
    if (size < 0)
        return recording->unpack ? -1 : -report_errno(recording->name);
    recording->position += (uint64_t)size;
    return size;
}

ssize_t input_read_all(struct recording *recording, void *target, size_t bytes)
{
    size_t done = 0;
    for (ssize_t size = 1; size && done < bytes; done += (size_t)size)
        if ((size = input_read(recording, (char *)target + done, bytes - done)) < 0)
            return -1;
    return (ssize_t)done;
}

int input_skip(struct recording *recording, uint64_t bytes)
{
    if (!recording->live && !recording->unpack) {
        recording->position +=
            MIN(bytes, recording->file_bytes - MIN(recording->position, recording->file_bytes));
        return 0;
    }
    char block[BLOCK_BYTES];
    for (ssize_t size = 1; size && bytes; bytes -= (uint64_t)size)
        if ((size = input_read(recording, block, MIN(bytes, sizeof block))) < 0)
            return EXIT_FAILURE;
    return 0;
}

/* tee() copies what a pipe holds and leaves it there, so a library can still read all of it. It
 * does not wait for more than one byte, and neither can poll(): hence the short sleeps. */
static ssize_t peek_pipe(int descriptor, void *target, size_t bytes)
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return -1;
    ssize_t size;
    for (bool is_closed = false;;) {
        size = TEMP_FAILURE_RETRY(tee(descriptor, copy[1], bytes, 0));
        if (size > 0)
            size = read(copy[0], target, (size_t)size);
        if (size <= 0 || (size_t)size == bytes || is_closed)
            break;
        is_closed = poll(&(struct pollfd){ .fd = descriptor }, 1, PEEK_RETRY_MS) > 0;
    }
    close(copy[0]);
    close(copy[1]);
    return size;
}

size_t input_peek(const struct recording *recording, void *target, size_t bytes)
{
    int descriptor = fileno(recording->stream);
    ssize_t size = recording->live ? peek_pipe(descriptor, target, bytes)
                                   : pread(descriptor, target, bytes, (off_t)recording->position);
    if (size < 0)
        size = TEMP_FAILURE_RETRY(recv(descriptor, target, bytes, MSG_PEEK | MSG_WAITALL));
    return size < 0 ? 0 : (size_t)size;
}

int input_make_seekable(struct recording *recording)
{
    if (!recording->live)
        return 0;
    char path[PATH_MAX], block[BLOCK_BYTES];
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    snprintf(path, sizeof path, "%s/fftctl-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *copy = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+b") : NULL;
    uint64_t start = recording->position;
    ssize_t size = 0;
    while (copy && !ferror(copy) && (size = input_read(recording, block, sizeof block)) > 0)
        fwrite(block, 1, (size_t)size, copy);
    int result = size < 0;
    if (!copy || ferror(copy) || fflush(copy) != 0 ||
        dup2(descriptor, fileno(recording->stream)) < 0)
        result = report_failure("%s: this format is read from a pipe through a copy in %s, which "
                                "failed: %s; set TMPDIR, or name a regular file",
                                recording->name, folder, strerror(errno));
    if (copy)
        fclose(copy);
    recording->live = false;
    recording->file_bytes = recording->position - start;
    recording->position = 0;
    return result;
}
