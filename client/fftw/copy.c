#include "client/fftw/copy.h"

#include <stdatomic.h>
#include <string.h>

#include "client/fftw/thread.h"
#include "protocol/common/cores.h"
#include "protocol/common/sizes.h"

#define MOST_HELPERS 8
#define BYTES_PER_THREAD (2 * MIB) /* less is copied sooner than a thread starts */
#define SLICE_BYTES (256 * KIB)

struct copy {
    const struct array_layout *layout;
    char *strided, *packed;
    bool gathers;
    atomic_size_t claimed; /* elements */
};

/* A constant size lets the compiler copy each element without a call. */
static inline void copy_each(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                             size_t count, size_t bytes)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        memcpy(to + i * to_step, from + i * from_step, bytes);
}

static void copy_run(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                     size_t count, size_t bytes)
{
    if (to_step == from_step)
        memcpy(to, from, count * bytes);
    else if (bytes == 4)
        copy_each(to, to_step, from, from_step, count, 4);
    else if (bytes == 8)
        copy_each(to, to_step, from, from_step, count, 8);
    else
        copy_each(to, to_step, from, from_step, count, 16);
}

static void copy_elements(const struct copy *copy, size_t first, size_t end)
{
    const struct array_layout *layout = copy->layout;
    size_t bytes = layout->element_bytes, row = layout->shape[layout->rank - 1];
    ptrdiff_t step = layout->strides[layout->rank - 1];
    while (first < end) {
        char *strided = copy->strided, *packed = copy->packed + first * bytes;
        size_t index = first, count = smaller(row - first % row, end - first);
        for (unsigned axis = layout->rank; axis-- > 0; index /= layout->shape[axis])
            strided += (ptrdiff_t)(index % layout->shape[axis]) * layout->strides[axis];
        if (copy->gathers)
            copy_run(packed, (ptrdiff_t)bytes, strided, step, count, bytes);
        else
            copy_run(strided, step, packed, (ptrdiff_t)bytes, count, bytes);
        first += count;
    }
}

static void *copy_slices(void *context)
{
    struct copy *copy = context;
    size_t slice = SLICE_BYTES / copy->layout->element_bytes;
    size_t all = copy->layout->bytes / copy->layout->element_bytes;
    for (size_t first; (first = atomic_fetch_add(&copy->claimed, slice)) < all;)
        copy_elements(copy, first, smaller(first + slice, all));
    return NULL;
}

unsigned copy_helper_limit(void)
{
    return (unsigned)smaller(cores_usable() - 1, MOST_HELPERS);
}

/* The helpers end with the copy, so there are none to lose in a fork. */
static void run(struct copy *copy)
{
    pthread_t helpers[MOST_HELPERS];
    size_t started = 0, wanted = excess(copy->layout->bytes / BYTES_PER_THREAD, 1);
    if (wanted > 0)
        wanted = smaller(wanted, copy_helper_limit());
    while (started < wanted && thread_start(&helpers[started], copy_slices, copy))
        started++;
    copy_slices(copy);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

void copy_bytes(void *to, const void *from, size_t bytes)
{
    struct array_layout flat = {
        .rank = 1, .element_bytes = 1, .shape = { bytes }, .strides = { 1 }, .bytes = bytes
    };
    run(&(struct copy){ .layout = &flat, .strided = to, .packed = (char *)from });
}

void copy_gather(const struct array_layout *layout, const void *strided, void *packed)
{
    run(&(struct copy){
        .layout = layout, .strided = (char *)strided, .packed = packed, .gathers = true });
}

void copy_scatter(const struct array_layout *layout, const void *packed, void *strided)
{
    if (layout->is_dense)
        copy_bytes(strided, packed, layout->bytes);
    else
        run(&(struct copy){ .layout = layout, .strided = strided, .packed = (char *)packed });
}
