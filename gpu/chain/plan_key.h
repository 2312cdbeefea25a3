/* All that a device builds ahead of a job. */
#ifndef GPU_CHAIN_PLAN_KEY_H
#define GPU_CHAIN_PLAN_KEY_H

#include <string.h>

#include "gpu/backend.h"
#include "gpu/chain/window.h"
#include "protocol/common/sizes.h"

/* It has no padding, so keys compare with memcmp. */
struct plan_key {
    struct fft_key fft;
    struct window_key window;
    uint64_t inverse_length;  /* as in struct chain. The inverse runs `fft.count` transforms. */
    uint64_t forward_sharers; /* the rows of the inverse for each of the forward FFT */
    uint64_t table_rows;      /* the forward FFT's least count, for making the filter's table */
};

static inline struct fft_key plan_forward(const struct plan_key *key)
{
    struct fft_key fft = key->fft;
    if (key->table_rows)
        fft.count = larger(fft.count / key->forward_sharers, key->table_rows);
    return fft;
}

static inline struct fft_key plan_inverse(const struct plan_key *key)
{
    struct fft_key fft = key->fft;
    fft.kind = fft.kind == FFT_FROM_REAL ? FFT_TO_REAL : FFT_INVERSE;
    if (fft.rank)
        fft.length[fft.rank - 1] = key->inverse_length;
    return fft;
}

static inline int plan_key_compare(const struct plan_key *left, const struct plan_key *right)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits count */
    return memcmp(left, right, sizeof *left);
}

static inline bool plan_key_equals(const struct plan_key *left, const struct plan_key *right)
{
    return plan_key_compare(left, right) == 0;
}

static inline bool plan_is_needed(const struct plan_key *key)
{
    return key->fft.rank > 0 || key->window.taps > 0;
}

/* An estimate, apart from the work area. */
static inline uint64_t plan_bytes(const struct backend *backend, const struct plan_key *key)
{
    const struct fft_key forward = plan_forward(key), inverse = plan_inverse(key);
    return (key->fft.rank ? backend->fft_bytes(&forward) : 0) +
           (key->inverse_length ? backend->fft_bytes(&inverse) : 0) +
           window_bytes(&key->window, key->fft.is_double);
}

#endif
