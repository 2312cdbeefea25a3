/* What the fuzz targets share. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include <stdint.h>

#include "protocol/fault.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
_Noreturn void fail(const char *file, int line, const char *condition);

/* A refusal has a known code, and a message that is one printable line. */
void check_fault(const struct fault *fault);

/* An input read as a row of choices. Past its end, each is 0. */
struct choices {
    const uint8_t *next;
    size_t left;
};

/* Below `count`, which is at most 256. */
unsigned choose(struct choices *choices, unsigned count);

/* True about once in `count` times, and never for a 0. */
bool choose_rarely(struct choices *choices, unsigned count);

/* A number near a power of two, up to 2^64. */
uint64_t choose_edge(struct choices *choices);

/* Up to 255 bytes, as they are. */
const uint8_t *choose_bytes(struct choices *choices, size_t *size);

/* The path of a file with these bytes, until the next call. */
const char *file_with(const void *data, size_t size);

/* The path of a socket in a folder of this process's own, which goes when it exits. */
const char *private_socket_path(void);

#endif
