#include "tests/fuzz/support.h"

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/common/text.h"

void fail(const char *file, int line, const char *condition)
{
    char text[512];
    snprintf(text, sizeof text, "%s:%d: check failed: %s", file, line, condition);
    /* Standard error is closed, to hide the product's own messages. */
    __sanitizer_report_error_summary(text);
    abort();
}

void check_fault(const struct fault *fault)
{
    char printable[sizeof fault->message];
    CHECK(fault->code > FAULT_NONE && fault->code < FAULT_CODE_COUNT);
    text_copy_printable(printable, sizeof printable, fault->message, strlen(fault->message));
    CHECK(*printable && strcmp(printable, fault->message) == 0);
}

unsigned choose(struct choices *choices, unsigned count)
{
    if (choices->left == 0)
        return 0;
    choices->left--;
    return *choices->next++ % count;
}

bool choose_rarely(struct choices *choices, unsigned count)
{
    return choose(choices, count) == count - 1;
}

uint64_t choose_edge(struct choices *choices)
{
    unsigned bits = choose(choices, 65);
    return (bits < 64 ? UINT64_C(1) << bits : 0) + choose(choices, 3) - 1;
}

const uint8_t *choose_bytes(struct choices *choices, size_t *size)
{
    size_t wanted = choose(choices, 256);
    *size = MIN(wanted, choices->left);
    choices->left -= *size;
    choices->next += *size;
    return choices->next - *size;
}

const char *file_with(const void *data, size_t size)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        CHECK(file >= 0 && fchmod(file, 0600) == 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    CHECK(pwrite(file, data, size, 0) == (ssize_t)size && ftruncate(file, (off_t)size) == 0);
    return path;
}

static char folder[] = "/tmp/fftd-fuzz-XXXXXX", socket_path[sizeof folder + sizeof "/socket"];

static void remove_folder(void)
{
    unlink(socket_path);
    rmdir(folder);
}

const char *private_socket_path(void)
{
    if (!*socket_path) {
        CHECK(mkdtemp(folder));
        snprintf(socket_path, sizeof socket_path, "%s/socket", folder);
        atexit(remove_folder);
    }
    return socket_path;
}
