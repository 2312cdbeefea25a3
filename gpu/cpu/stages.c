/* The loops around the stages' arithmetic. */
#include <assert.h>

#include "gpu/cpu/compute.h"
#include "gpu/cpu/team.h"
#include "gpu/sizes.h"
#include "gpu/stages/load.h"
#include "gpu/stages/store.h"

/* Long lines are cut into tiles, so that threads can share even one. */
#define TILE_LENGTH 8192

/* The local copy tells the compiler that writing elements cannot change the stage. */
#define DEFINE_LOOP(name)                                                                          \
    STAGE_FUNCTION void name##_tiles(const struct stage *shared, uint64_t begin, uint64_t end,     \
                                     uint32_t source_dtype, uint32_t target_dtype)                 \
    {                                                                                              \
        const struct stage stage = *shared;                                                        \
        uint64_t tiles_per_line = divide_up(stage.line_length, TILE_LENGTH);                       \
        for (uint64_t tile = begin; tile < end; tile++) {                                          \
            uint64_t index = tile, first = take_digit(&index, tiles_per_line) * TILE_LENGTH;       \
            uint64_t last = smaller(first + TILE_LENGTH, stage.line_length);                       \
            struct name##_line line = name##_locate(&stage, index);                                \
            for (uint64_t i = first; i < last; i++)                                                \
                name##_put(&stage, &line, i, target_dtype,                                         \
                           name##_get(&stage, &line, i, source_dtype));                            \
        }                                                                                          \
    }
DEFINE_LOOP(load)
DEFINE_LOOP(store)

#define RUN_IF_PAIRED(loop, source, target)                                                        \
    if (stage->source_dtype == (source) && stage->target_dtype == (target)) {                      \
        loop(stage, begin, end, source, target);                                                   \
        return;                                                                                    \
    }
#define TRY_LOAD(source, target) RUN_IF_PAIRED(load_tiles, source, target)
#define TRY_STORE(source, target) RUN_IF_PAIRED(store_tiles, source, target)

static void run_tiles(const void *context, uint64_t begin, uint64_t end)
{
    const struct stage *stage = context;
    if (stage->kind == STAGE_LOAD) {
        FOR_EACH_LOAD(TRY_LOAD)
    } else {
        FOR_EACH_STORE(TRY_STORE)
    }
    assert(!"no loop for these types");
}

void PRECISE(cpu_stage)(const struct stage *stage)
{
    team_run(run_tiles, stage, stage->lines * divide_up(stage->line_length, TILE_LENGTH),
             stage->lines * stage->line_length * sizeof(element));
}
