/* A program is all the work of one small job, as data: its copies, its stages and its FFTs. A
 * persistent kernel runs programs as they are posted, so that a job needs no launch. Each of its
 * blocks of threads serves one mailbox, and the blocks share nothing. */
#ifndef GPU_STAGES_PROGRAM_H
#define GPU_STAGES_PROGRAM_H

#include "gpu/stages/move.h"
#include "gpu/stages/stage.h"

#define PROGRAM_THREADS 512
#define PROGRAM_MOST_COMMANDS 64
#define PROGRAM_MOST_PASSES 16
/* The greatest prime factor of an FFT's length. A pass of radix R reads each point R times. */
#define PROGRAM_LARGEST_RADIX 31

/* Where root `k` of an axis is kept. Neighbouring threads read roots that are a power of two apart,
 * which without the gaps would all lie in one bank of shared memory. */
STAGE_TRAIT uint32_t fft_root_place(uint32_t k)
{
    return k + (k >> 4) + (k >> 8);
}

/* It combines `radix` transforms of `done` points into one, along an axis of `length` whose points
 * lie `stride` apart. That axis's roots of unity start at `roots`. */
struct fft_pass {
    uint32_t radix, done, length, stride, roots;
};

/* An unscaled FFT on dense arrays. A real array on one side means a half spectrum on the other. */
struct command_fft {
    const void *source;
    void *target;
    void *work;      /* each axis's roots of unity, then two complex arrays of `points` */
    uint32_t points; /* of all its transforms */
    uint32_t length[STAGE_AXES]; /* unused axes come first, as 1 */
    bool is_inverse, reads_real, writes_real;
    uint32_t pass_count;
    struct fft_pass passes[PROGRAM_MOST_PASSES];
};

/* An upload's source is a distance from the job's input, and a download's target from its output.
 */
enum command_kind { COMMAND_UPLOAD, COMMAND_DOWNLOAD, COMMAND_STAGE, COMMAND_FFT };

struct __attribute__((aligned(16))) command {
    uint32_t kind;
    union {
        struct device_copy copy;
        struct stage stage; /* its slices are not used */
        struct command_fft fft;
    };
};

/* The host posts a job by setting the doorbell's first three words, and the block clears them when
 * it has run it. Each side waits for all three, since only one word is sure to arrive whole. Both
 * release as they write and acquire as they read, which covers the commands and the samples too. */
enum doorbell_word {
    DOORBELL_COMMANDS, /* their count, perhaps with DOORBELL_REPEATS */
    DOORBELL_INPUT,    /* an address, with DOORBELL_SET */
    DOORBELL_OUTPUT,
    DOORBELL_JOB_WORDS,
    DOORBELL_IS_CLOSED = DOORBELL_JOB_WORDS, /* the block ends once it has run what is posted */
    DOORBELL_WORDS
};

#define DOORBELL_SET (UINT64_C(1) << 63)
/* The commands are the last job's, so a block that still has those saves a trip over the link. */
#define DOORBELL_REPEATS (UINT64_C(1) << 32)

struct __attribute__((aligned(32))) doorbell {
    uint64_t words[DOORBELL_WORDS];
};

/* In pinned memory. Each precision has a kernel, and only one has a program here at a time. */
struct __attribute__((aligned(128))) mailbox {
    struct doorbell doorbells[2]; /* for single precision, then double */
    __attribute__((aligned(128))) struct command commands[PROGRAM_MOST_COMMANDS];
};

/* One launch of the persistent kernel. */
struct programs {
    struct mailbox *mailboxes;
    uint32_t count;
    bool is_double;
    uint64_t lifetime_ns; /* after which a block ends as if it were closed */
};

#endif
