#include "gpu/cpu/compute.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "gpu/cpu/fft.h"
#include "gpu/cpu/team.h"
#include "protocol/common/sizes.h"

#define PAGE_BYTES (4 * KIB)

int cpu_start(unsigned threads, struct fault *fault)
{
    return cpu_fft_start(fault) || team_start(threads, fault) ? fault->code : 0;
}

void cpu_stop(void)
{
    team_stop();
    cpu_fft_stop();
}

int cpu_allocate(uint64_t bytes, void **memory, struct fault *fault)
{
    if (posix_memalign(memory, PAGE_BYTES, bytes) != 0)
        return fault_set(fault, FAULT_NO_MEMORY, "cannot allocate %" PRIu64 " bytes", bytes);
    madvise(*memory, bytes, MADV_HUGEPAGE);
    return 0;
}

void cpu_copy(const struct device_copy *copy)
{
    for (uint64_t row = 0; row < copy->height; row++)
        memcpy((char *)copy->target + row * copy->target_pitch,
               (const char *)copy->source + row * copy->source_pitch, copy->width);
}

void cpu_move(const struct moves *moves)
{
    for (const struct move *move = moves->list; move < moves->list + moves->count; move++)
        if (move->bytes)
            memcpy(move->target, move->source, move->bytes);
    if (moves->zeroed.bytes)
        memset(moves->zeroed.start, 0, moves->zeroed.bytes);
}

void cpu_stage(const struct stage *stage)
{
    (stage->is_double ? cpu_stage_double : cpu_stage_single)(stage);
}

static void gather_range(const void *context, uint64_t begin, uint64_t end)
{
    const struct gather gather = *(const struct gather *)context;
    for (uint64_t i = begin; i < end; i++)
        gather_element(&gather, i);
}

void cpu_gather(const struct gather *gather)
{
    team_run(gather_range, gather, gather->count, gather->count * gather->element_bytes);
}

void cpu_evaluate(const struct evaluation *evaluation)
{
    (evaluation->expression.has_double ? cpu_evaluate_double : cpu_evaluate_single)(evaluation);
}
