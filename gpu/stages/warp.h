/* What the stages that run as warps share. On a GPU a warp's lanes take neighbouring points of an
 * item. On the host one lane goes through them all. */
#ifndef GPU_STAGES_WARP_H
#define GPU_STAGES_WARP_H

#include "gpu/stages/element.h"

struct warp {
    uint32_t lane, lanes;
};

/* The lane's points of strip number `strip`, in a line of `length`. The count shows a GPU's
 * compiler that it is no loop. */
#define FOR_OWN_POINTS(i, warp, strip, length)                                                     \
    for (uint64_t i = STRIP_POINTS * (strip) + (warp).lane, left = STRIP_POINTS / (warp).lanes;    \
         left > 0 && (i) < (length); left--, (i) += (warp).lanes)

STAGE_FUNCTION uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

#ifdef __CUDACC__
/* The value of the lane whose number differs by these bits. */
#define WARP_EXCHANGE(value, bits) __shfl_xor_sync(~0U, value, (int)(bits))
/* Each lane then sees what the others have written. */
#define WARP_BARRIER() __syncwarp()
#define WARP_PREFETCH(address) asm volatile("prefetch.global.L1 [%0];" : : "l"(address))
#else
#define WARP_PREFETCH(address) (void)(address)
#define WARP_EXCHANGE(value, bits) (value)
#define WARP_BARRIER() (void)0
#endif

#endif
