/* The seam between the pipeline and a device's library. A backend is a module that exports
 * `fftd_backend`. The seam is private: a module loads only into the daemon of its own version. */
#ifndef GPU_BACKEND_H
#define GPU_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "gpu/stages/bandwidth.h"
#include "gpu/stages/evaluation.h"
#include "gpu/stages/move.h"
#include "gpu/stages/program.h"
#include "protocol/fault.h"

struct device;
struct device_event;
struct device_fft;

/* Work on one queue runs in order; queues overlap. Those from the express queue on have priority.
 */
enum queue {
    QUEUE_UPLOAD,
    QUEUE_COMPUTE,
    QUEUE_DOWNLOAD,
    QUEUE_EXPRESS,
    QUEUE_PROGRAMS_SINGLE,
    QUEUE_PROGRAMS_DOUBLE,
    QUEUE_COUNT
};

/* As nvidia-smi writes them. Empty for a device that has none. */
struct device_identity {
    char bus_id[24], uuid[48];
};

struct device_info {
    char name[256];
    uint64_t memory_bytes;
    unsigned most_programs; /* that it can run at once, and still have room for other work */
    bool is_host;           /* it computes in host memory, so copies gain nothing */
    bool fixes_count;       /* an FFT always runs its key's count of transforms */
};

enum fft_kind { FFT_FORWARD, FFT_INVERSE, FFT_FROM_REAL, FFT_TO_REAL };

/* An unscaled, out-of-place FFT on dense arrays. Only FFT_TO_REAL may overwrite its input. It has
 * no padding, so keys compare with memcmp. */
struct fft_key {
    uint16_t kind, is_double;
    uint32_t rank;
    uint64_t length[STAGE_AXES]; /* logical */
    uint64_t count;
};

#define FFT_ALIGNMENT 16

static inline uint64_t fft_points(const struct fft_key *key)
{
    uint64_t points = 1;
    for (uint32_t i = 0; i < key->rank; i++)
        points *= key->length[i];
    return points;
}

/* The bytes of one transform's input or output. */
static inline uint64_t fft_array_bytes(const struct fft_key *key, bool is_output)
{
    uint64_t real_bytes = key->is_double ? sizeof(double) : sizeof(float);
    if (key->kind == FFT_FORWARD || key->kind == FFT_INVERSE)
        return 2 * real_bytes * fft_points(key);
    if (is_output == (key->kind == FFT_TO_REAL))
        return real_bytes * fft_points(key);
    uint64_t last = key->length[key->rank - 1];
    return 2 * real_bytes * (fft_points(key) / last) * (last / 2 + 1);
}

struct backend {
    const char *version, *name;

    /* `threads` bounds what a backend computes with on the host; 0 is no bound. */
    int (*start)(unsigned threads, unsigned *device_count, struct fault *fault);
    void (*stop)(void);
    /* It opens nothing, and cannot fail. NULL for a backend whose devices have no identity. */
    struct device_identity (*identify)(unsigned index);
    int (*open)(unsigned index, struct device **device, struct device_info *info,
                struct fault *fault);
    void (*close)(struct device *device);

    /* From any thread; these may block. Every device can address memory that is pinned. */
    int (*pin)(struct device *device, void *memory, uint64_t bytes, struct fault *fault);
    void (*unpin)(struct device *device, void *memory);
    /* An estimate of the memory that a plan holds, apart from its work area. */
    uint64_t (*fft_bytes)(const struct fft_key *key);
    /* Whether creating it can mean compiling kernels. NULL for a backend that never does. */
    bool (*may_compile)(const struct fft_key *key);
    int (*fft_create)(struct device *device, const struct fft_key *key, struct device_fft **fft,
                      uint64_t *work_bytes, struct fault *fault);
    void (*fft_destroy)(struct device *device, struct device_fft *fft);
    int (*allocate)(struct device *device, uint64_t bytes, void **memory, struct fault *fault);
    void (*release)(struct device *device, void *memory);
    /* Grows whenever memory is allocated or pinned. NULL for a backend that runs no programs. */
    uint64_t (*mappings)(void);
    /* Copies from any host memory, and waits for it. */
    int (*write)(struct device *device, void *target, const void *source, uint64_t bytes,
                 struct fault *fault);
    int (*event_create)(struct device *device, bool timed, struct device_event **event,
                        struct fault *fault);
    void (*event_destroy)(struct device *device, struct device_event *event);

    /* The rest are for one thread per device, which calls attach first. These only queue work, and
     * check() reports the first of them that failed since it was last called. */
    void (*attach)(struct device *device);
    void (*copy)(struct device *device, enum queue queue, const struct device_copy *copy);
    /* Uses no copy engine. */
    void (*move)(struct device *device, enum queue queue, const struct moves *moves);
    void (*zero)(struct device *device, enum queue queue, void *memory, uint64_t bytes);
    void (*stage)(struct device *device, enum queue queue, const struct stage *stage);
    void (*gather)(struct device *device, enum queue queue, const struct gather *gather);
    void (*evaluate)(struct device *device, enum queue queue, const struct evaluation *evaluation);
    /* NULL for a backend on which a launch costs nothing, whose most_programs is 0. */
    void (*run_programs)(struct device *device, enum queue queue, const struct programs *programs);
    void (*bandwidth_test)(struct device *device, enum queue queue,
                           const struct bandwidth_test *test);
    void (*fft_run)(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                    void *output, void *work, uint64_t count);
    void (*event_record)(struct device *device, enum queue queue, struct device_event *event);
    void (*event_await)(struct device *device, enum queue queue, struct device_event *event);
    int (*check)(struct device *device, struct fault *fault);

    /* 0 once the event has happened, FAULT_BUSY (leaving `fault` alone) before, else the loss. */
    int (*event_query)(struct device *device, struct device_event *event, struct fault *fault);
    uint64_t (*event_elapsed_ns)(struct device *device, struct device_event *from,
                                 struct device_event *to);
};

extern const struct backend fftd_backend __attribute__((visibility("default")));

#endif
