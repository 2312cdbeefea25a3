/* The time that work gets beyond its timeout. One transform cannot be cut, and neither can the
 * planning of one, so a huge one must not pass for a hang. The rates are far below any real one. */
#ifndef GPU_WORKER_PATIENCE_H
#define GPU_WORKER_PATIENCE_H

#include "protocol/common/sizes.h"

#define ORDINARY_WORK_BYTES (256 * MIB)
#define SLOWEST_HOST_BYTES_PER_MS (4 * KIB)
#define SLOWEST_DEVICE_BYTES_PER_MS (256 * KIB)

static inline uint64_t patience_for_chunk_ms(uint64_t cost, bool is_host)
{
    return excess(cost, ORDINARY_WORK_BYTES) /
           (is_host ? SLOWEST_HOST_BYTES_PER_MS : SLOWEST_DEVICE_BYTES_PER_MS);
}

/* The host works out a plan's tables, whichever device they are for. */
static inline uint64_t patience_for_plan_ms(uint64_t bytes)
{
    return patience_for_chunk_ms(bytes, true);
}

#endif
