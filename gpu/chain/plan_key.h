/* All that a device builds ahead of a job. */
#ifndef GPU_CHAIN_PLAN_KEY_H
#define GPU_CHAIN_PLAN_KEY_H

#include <string.h>

#include "gpu/backend.h"
#include "gpu/chain/window.h"

/* It has no padding, so keys compare with memcmp. */
struct plan_key {
    struct fft_key fft;
    struct window_key window;
    uint64_t has_inverse;
};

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
    return (key->fft.rank ? backend->fft_bytes(&key->fft) * (1 + key->has_inverse) : 0) +
           window_bytes(&key->window, key->fft.is_double);
}

#endif
