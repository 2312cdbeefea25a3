/* The loops around the stages' arithmetic. */
#include <assert.h>

#include "gpu/cpu/compute.h"
#include "gpu/cpu/team.h"
#include "gpu/stages/all.h"
#include "protocol/common/sizes.h"

/* Long lines are cut into tiles, so that threads can share even one. */
#define TILE_LENGTH 8192

/* The local copy tells the compiler that writing elements cannot change the stage. */
#define DEFINE_MAP(name, kind, source, target)                                                     \
    static void name##source##target(const void *shared, uint64_t begin, uint64_t end)             \
    {                                                                                              \
        const struct stage stage = *(const struct stage *)shared;                                  \
        uint32_t dtype = SOURCE_DTYPE(&stage, source);                                             \
        uint64_t tiles_per_line = divide_up(stage.line_length, TILE_LENGTH);                       \
        for (uint64_t tile = begin; tile < end; tile++) {                                          \
            uint64_t index = tile, first = take_digit(&index, tiles_per_line) * TILE_LENGTH;       \
            uint64_t last = smaller(first + TILE_LENGTH, stage.line_length);                       \
            struct name##_line line = name##_locate(&stage, index);                                \
            for (uint32_t i = (uint32_t)first; i < last; i++) {                                    \
                element sum = element_of(0, 0);                                                    \
                for (uint32_t pass = 0; pass < name##_passes(&stage); pass++)                      \
                    sum = name##_add(&stage, &line, i, pass, dtype,                                \
                                     name##_fetch(&stage, &line, i, pass, dtype), sum);            \
                name##_put(&stage, &line, i, target, sum);                                         \
            }                                                                                      \
        }                                                                                          \
    }
FOR_EACH_MAP(DEFINE_MAP)

/* A unit is one slice of one item, with the items running fastest. */
#define DEFINE_FOLD(name, kind, source)                                                            \
    static void name##source(const void *shared, uint64_t begin, uint64_t end)                     \
    {                                                                                              \
        const struct stage stage = *(const struct stage *)shared;                                  \
        for (uint64_t unit = begin; unit < end; unit++) {                                          \
            uint64_t slice = unit, item = take_digit(&slice, stage.lines);                         \
            struct partial partial = name##_fold(&stage, item, fold_slice(&stage, slice, 0, 1),    \
                                                 SOURCE_DTYPE(&stage, source));                    \
            if (stage.slices == 1)                                                                 \
                name##_finish(&stage, item, partial);                                              \
            else                                                                                   \
                stage.partials[unit] = partial;                                                    \
        }                                                                                          \
    }
FOR_EACH_FOLD(DEFINE_FOLD)

#define DEFINE_MERGE(name)                                                                         \
    static void name##_merge_all(const struct stage *stage)                                        \
    {                                                                                              \
        struct partial *partials = stage->partials;                                                \
        for (uint64_t slice = 1; slice < stage->slices; slice++)                                   \
            for (uint64_t item = 0; item < stage->lines; item++)                                   \
                partials[item] =                                                                   \
                    name##_merge(stage, partials[item], partials[slice * stage->lines + item]);    \
        for (uint64_t item = 0; item < stage->lines && stage->slices > 1; item++)                  \
            name##_finish(stage, item, partials[item]);                                            \
    }
DEFINE_MERGE(mean)
DEFINE_MERGE(presum)
DEFINE_MERGE(reduce)
DEFINE_MERGE(peak)

#define DEFINE_WARP(name, kind, source, tile)                                                      \
    static void name##source##tile(const void *shared, uint64_t begin, uint64_t end)               \
    {                                                                                              \
        const struct stage stage = *(const struct stage *)shared;                                  \
        for (uint64_t item = begin; item < end; item++)                                            \
            name##_warp(&stage, item, (struct warp){ 0, 1 }, SOURCE_DTYPE(&stage, source), tile);  \
    }
FOR_EACH_WARP(DEFINE_WARP)

#define TRY_WARP(name, kind, source, wanted)                                                       \
    if (STAGE_MATCHES(stage, kind, source) && stage->tile == (wanted)) {                           \
        team_run(name##source##wanted, stage, stage->lines, bytes);                                \
        return;                                                                                    \
    }
#define TRY_MAP(name, kind, source, target)                                                        \
    if (STAGE_MATCHES(stage, kind, source) && stage->target_dtype == (target)) {                   \
        team_run(name##source##target, stage,                                                      \
                 stage->lines *divide_up(stage->line_length, TILE_LENGTH), bytes);                 \
        return;                                                                                    \
    }
#define TRY_FOLD(name, kind, source)                                                               \
    if (STAGE_MATCHES(stage, kind, source)) {                                                      \
        team_run(name##source, stage, stage->lines * stage->slices, bytes);                        \
        name##_merge_all(stage);                                                                   \
        return;                                                                                    \
    }

void PRECISE(cpu_stage)(const struct stage *stage)
{
    uint64_t bytes = stage->lines * stage->line_length * sizeof(element);
    FOR_EACH_MAP(TRY_MAP)
    FOR_EACH_FOLD(TRY_FOLD)
    FOR_EACH_WARP(TRY_WARP)
    assert(!"no loop for these types");
}
