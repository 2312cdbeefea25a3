#include "client/fftctl/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/fftctl/report.h"

#define DRAFT_NAME ".fftctl-XXXXXX"
#define MOST_LINKS 40

/* Static, so that a signal handler can reach them. */
static char draft_path[PATH_MAX + sizeof DRAFT_NAME];
static volatile sig_atomic_t has_draft;

static void remove_draft(void)
{
    if (has_draft)
        unlink(draft_path);
    has_draft = 0;
}

static void on_fatal_signal(int number)
{
    remove_draft();
    raise(number);
}

static void watch_signals(sigset_t *watched)
{
    static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };
    struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND };
    sigemptyset(watched);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction before;
        sigaddset(watched, fatal[i]);
        /* One that is ignored, as under nohup, stays so. */
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a cause */
}

/* The draft lies beside its destination, since rename() cannot cross file systems. */
static int open_draft(struct output_file *file, mode_t mode)
{
    const char *slash = strrchr(file->destination, '/');
    snprintf(draft_path, sizeof draft_path, "%.*s" DRAFT_NAME,
             slash ? (int)(slash + 1 - file->destination) : 0, file->destination);
    sigset_t watched, before;
    watch_signals(&watched);
    sigprocmask(SIG_BLOCK, &watched, &before);
    int descriptor = mkostemp(draft_path, O_CLOEXEC);
    has_draft = descriptor >= 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (descriptor < 0)
        return report_errno(file->path);
    fchmod(descriptor, mode); /* some file systems have no modes */
    file->stream = fdopen(descriptor, "wb");
    if (file->stream)
        return 0;
    report_errno(file->path);
    close(descriptor);
    return EXIT_FAILURE;
}

int output_file_spare(const char *path, FILE *input)
{
    struct stat existing, source;
    if (stat(path, &existing) == 0 && fstat(fileno(input), &source) == 0 &&
        source.st_dev == existing.st_dev && source.st_ino == existing.st_ino)
        return report_failure("%s: is the input; choose another name for the output", path);
    return 0;
}

/* The descriptor that a path such as /dev/stdout or /dev/fd/3 leads to, or -1. */
static int descriptor_named(const char *path)
{
    char own[PATH_MAX], folder[PATH_MAX], target[PATH_MAX], link[2 * PATH_MAX], copy[sizeof link];
    snprintf(link, sizeof link, "%s", path);
    if (!realpath("/proc/self/fd", own))
        return -1;
    for (int i = 0; i < MOST_LINKS; i++) {
        ssize_t size = readlink(link, target, sizeof target - 1);
        memcpy(copy, link, sizeof copy);
        if (size < 0 || !realpath(dirname(copy), folder))
            break;
        if (strcmp(folder, own) == 0)
            return (int)strtol(basename(link), NULL, 10);
        target[size] = '\0';
        snprintf(link, sizeof link, "%s/%s", *target == '/' ? "" : folder, target);
    }
    return -1;
}

int output_file_use(struct output_file *file, const char *name, int descriptor)
{
    *file = (struct output_file){ .path = name };
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return report_failure("%s: is not open for writing", name);
    file->stream = fdopen(dup(descriptor), "wb");
    return file->stream ? 0 : report_errno(name);
}

int output_file_open(struct output_file *file, const char *path, FILE *input)
{
    struct stat existing;
    *file = (struct output_file){ .path = path };
    if (stat(path, &existing) != 0) {
        if (errno != ENOENT)
            return report_errno(path);
        mode_t mask = umask(0);
        umask(mask);
        snprintf(file->destination, sizeof file->destination, "%s", path);
        return open_draft(file, 0666 & ~mask);
    }
    if (output_file_spare(path, input))
        return EXIT_FAILURE;
    /* Opening it afresh would lose the place in the file, and the shell's >>. */
    int descriptor = descriptor_named(path);
    if (descriptor >= 0)
        return output_file_use(file, path, descriptor);
    if (!S_ISREG(existing.st_mode)) {
        file->stream = fopen(path, "wbe");
        return file->stream ? 0 : report_errno(path);
    }
    if (access(path, W_OK) != 0 || !realpath(path, file->destination))
        return report_errno(path);
    return open_draft(file, existing.st_mode & 0777);
}

int output_file_write(struct output_file *file, const void *data, size_t bytes)
{
    return fwrite(data, 1, bytes, file->stream) == bytes ? 0 : report_errno(file->path);
}

int output_file_commit(struct output_file *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return report_errno(file->path);
    if (has_draft &&
        (fsync(fileno(file->stream)) != 0 || rename(draft_path, file->destination) != 0))
        return report_errno(file->path);
    has_draft = 0;
    return 0;
}

void output_file_close(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    file->stream = NULL;
    remove_draft();
}
