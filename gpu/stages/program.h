/* A program is all the work of one small job, as data: its copies, its stages and its FFTs. One
 * launch runs many programs side by side, each on one block of threads, and they share nothing. */
#ifndef GPU_STAGES_PROGRAM_H
#define GPU_STAGES_PROGRAM_H

#include "gpu/stages/move.h"
#include "gpu/stages/stage.h"

#define PROGRAM_THREADS 512
#define PROGRAMS_MOST 128
#define PROGRAM_MOST_PASSES 16
/* The greatest prime factor of an FFT's length. A pass of radix R reads each point R times. */
#define PROGRAM_LARGEST_RADIX 31

/* It combines `radix` transforms of `done` points into one, along an axis of `length` whose points
 * lie `stride` apart. That axis's roots of unity start at `roots`. */
struct fft_pass {
    uint32_t radix, done, length, stride, roots;
};

/* An unscaled FFT on dense arrays. A real array on one side means a half spectrum on the other. */
struct command_fft {
    const void *source;
    void *target;
    void *work;      /* two complex arrays of `points`, then each axis's roots of unity */
    uint32_t points; /* of all its transforms */
    uint32_t length[STAGE_AXES]; /* unused axes come first, as 1 */
    bool is_inverse, reads_real, writes_real;
    uint32_t pass_count;
    struct fft_pass passes[PROGRAM_MOST_PASSES];
};

enum command_kind { COMMAND_UPLOAD, COMMAND_DOWNLOAD, COMMAND_STAGE, COMMAND_FFT };

struct __attribute__((aligned(16))) command {
    uint32_t kind;
    union {
        struct device_copy copy;
        struct stage stage; /* its slices are not used */
        struct command_fft fft;
    };
};

/* Program p is the commands from starts[p] up to starts[p + 1]. */
struct programs {
    const struct command *commands; /* pinned; they stay until the work is done */
    uint32_t count;
    bool is_double;
    uint16_t starts[PROGRAMS_MOST + 1];
};

#endif
