/* A copy by one block of threads. Host memory is read and written in whole, aligned words, since
 * each access crosses the link. */
#ifndef GPU_STAGES_BLOCK_COPY_H
#define GPU_STAGES_BLOCK_COPY_H

#include "gpu/stages/element.h"
#include "gpu/stages/program.h"

#define COPY_WORD_BYTES 16
#define COPY_READS 4

struct __attribute__((aligned(COPY_WORD_BYTES), may_alias)) copy_word {
    uint32_t parts[COPY_WORD_BYTES / 4];
};

STAGE_FUNCTION struct copy_word word_read(const char *place)
{
    struct copy_word word;
    if ((uintptr_t)place % COPY_WORD_BYTES == 0)
        return *(const struct copy_word *)place;
    memcpy(word.parts, place, COPY_WORD_BYTES);
    return word;
}

STAGE_FUNCTION void word_write(char *place, struct copy_word word)
{
    if ((uintptr_t)place % COPY_WORD_BYTES == 0)
        *(struct copy_word *)place = word;
    else
        memcpy(place, word.parts, COPY_WORD_BYTES);
}

/* The `lanes` threads that share a row each take every so many of its words. */
STAGE_FUNCTION void copy_row(char *target, const char *source, uint32_t bytes, bool is_download,
                             uint32_t lane, uint32_t lanes)
{
    uint32_t head = (uint32_t)(0 - (uintptr_t)(is_download ? target : source)) % COPY_WORD_BYTES;
    head = head < bytes ? head : bytes;
    uint32_t words = (bytes - head) / COPY_WORD_BYTES, body = words * COPY_WORD_BYTES;
    for (uint32_t first = lane; first < words; first += COPY_READS * lanes) {
        struct copy_word read[COPY_READS];
        STAGE_UNROLL
        for (uint32_t k = 0; k < COPY_READS; k++) {
            uint64_t word = first + k * lanes;
            if (word < words)
                read[k] = word_read(source + head + word * COPY_WORD_BYTES);
        }
        STAGE_UNROLL
        for (uint32_t k = 0; k < COPY_READS; k++) {
            uint64_t word = first + k * lanes;
            if (word < words)
                word_write(target + head + word * COPY_WORD_BYTES, read[k]);
        }
    }
    for (uint32_t odd = lane; odd < bytes - body; odd += lanes) {
        uint32_t at = odd < head ? odd : odd + body;
        target[at] = source[at];
    }
}

#endif
