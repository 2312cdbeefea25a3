/* Runs a program's commands on one block of threads. A command has phases, each of which needs what
 * all threads wrote in the one before. So a GPU puts a barrier after each, and a host can take the
 * threads one after another. Nothing depends on other programs, so a result always has the same
 * bits.
 */
#ifndef GPU_STAGES_BLOCK_H
#define GPU_STAGES_BLOCK_H

#include "gpu/stages/all.h"
#include "gpu/stages/block_copy.h"
#include "gpu/stages/block_fft.h"

#define BLOCK_MAP_READS 4
#define BLOCK_MOST_FOLD_LANES 32

/* The threads are cut into teams, each of which takes one line, row or item at a time. */
struct block_team {
    uint32_t first, teams; /* the team's first item, and the distance to its next */
    uint32_t lane, lanes;
};

STAGE_FUNCTION struct block_team block_team_of(uint32_t thread, uint64_t items, uint32_t most_lanes)
{
    uint32_t shift = 0;
    while (2U << shift <= most_lanes && items << (shift + 1) <= PROGRAM_THREADS)
        shift++;
    struct block_team team = { thread >> shift, (uint32_t)PROGRAM_THREADS >> shift,
                               thread & ((1U << shift) - 1), 1U << shift };
    return team;
}

/* Lines of any length keep a warp together, so that its accesses are neighbours. */
STAGE_FUNCTION struct block_team block_team_for_lines(uint32_t thread, uint64_t lines,
                                                      uint64_t length)
{
    uint64_t warps = PROGRAM_THREADS / 32;
    return block_team_of(thread, lines < warps ? lines : warps,
                         length < PROGRAM_THREADS ? (uint32_t)length : PROGRAM_THREADS);
}

STAGE_FUNCTION void block_copy(struct device_copy copy, bool is_download,
                               const struct doorbell *job, uint32_t thread)
{
    uint64_t operand = job->words[is_download ? DOORBELL_OUTPUT : DOORBELL_INPUT] & ~DOORBELL_SET;
    uintptr_t target = (uintptr_t)copy.target + (is_download ? operand : 0);
    uintptr_t source = (uintptr_t)copy.source + (is_download ? 0 : operand);
    struct block_team team =
        block_team_for_lines(thread, copy.height, copy.width / COPY_WORD_BYTES + COPY_WORD_BYTES);
    for (uint64_t row = team.first; row < copy.height; row += team.teams)
        copy_row((char *)(target + row * copy.target_pitch),
                 (const char *)(source + row * copy.source_pitch), (uint32_t)copy.width,
                 is_download, team.lane, team.lanes);
}

/* Past the end of the line a thread repeats its last element, as the stages' own kernels do. */
#define FOR_BLOCK_READS STAGE_UNROLL for (uint32_t k = 0; k < BLOCK_MAP_READS; k++)
#define BLOCK_ELEMENT (first + k * team.lanes < length ? first + k * team.lanes : length - 1)

#define DEFINE_BLOCK_MAP(name)                                                                     \
    STAGE_FUNCTION void block_##name(const struct stage *stage, uint32_t thread)                   \
    {                                                                                              \
        uint32_t length = (uint32_t)stage->line_length, dtype = stage->source_dtype;               \
        struct block_team team = block_team_for_lines(thread, stage->lines, length);               \
        for (uint64_t index = team.first; index < stage->lines; index += team.teams) {             \
            const struct name##_line line = name##_locate(stage, index);                           \
            for (uint32_t first = team.lane; first < length;                                       \
                 first += BLOCK_MAP_READS * team.lanes) {                                          \
                struct name##_read fetched[BLOCK_MAP_READS];                                       \
                element sums[BLOCK_MAP_READS];                                                     \
                FOR_BLOCK_READS sums[k] = element_of(0, 0);                                        \
                for (uint32_t pass = 0; pass == 0 || pass < name##_passes(stage); pass++) {        \
                    FOR_BLOCK_READS fetched[k] =                                                   \
                        name##_fetch(stage, &line, BLOCK_ELEMENT, pass, dtype);                    \
                    FOR_BLOCK_READS sums[k] =                                                      \
                        name##_add(stage, &line, BLOCK_ELEMENT, pass, dtype, fetched[k], sums[k]); \
                }                                                                                  \
                FOR_BLOCK_READS if (first + k * team.lanes < length) name##_put(                   \
                    stage, &line, first + k * team.lanes, stage->target_dtype, sums[k]);           \
            }                                                                                      \
        }                                                                                          \
    }
DEFINE_BLOCK_MAP(load)
DEFINE_BLOCK_MAP(unfold)
DEFINE_BLOCK_MAP(twiddle)
DEFINE_BLOCK_MAP(multiply)
DEFINE_BLOCK_MAP(store)

/* A lane takes every so many elements where they lie in a row, and otherwise a slice. */
STAGE_FUNCTION struct fold_range block_fold_range(const struct stage *stage, struct block_team team)
{
    struct fold_range strided = { 0, stage->line_length, team.lane, team.lanes };
    struct fold_range slice = { stage->line_length * team.lane / team.lanes,
                                stage->line_length * (team.lane + 1) / team.lanes, 0, 1 };
    return stage_has_lanes(stage) ? strided : slice;
}

/* A team has several lanes only if it has at most one item. The second phase merges their results.
 */
#define DEFINE_BLOCK_FOLD(name)                                                                    \
    STAGE_FUNCTION void block_##name(const struct stage *stage, uint32_t phase, uint32_t thread,   \
                                     struct partial *shared)                                       \
    {                                                                                              \
        struct block_team team = block_team_of(thread, stage->lines, BLOCK_MOST_FOLD_LANES);       \
        bool is_shared = team.lanes > 1;                                                           \
        if (phase == 1 && (!is_shared || team.lane > 0))                                           \
            return;                                                                                \
        for (uint64_t item = team.first; item < stage->lines; item += team.teams) {                \
            struct partial result = phase == 1                                                     \
                                        ? shared[thread]                                           \
                                        : name##_fold(stage, item, block_fold_range(stage, team),  \
                                                      stage->source_dtype);                        \
            for (uint32_t lane = 1; phase == 1 && lane < team.lanes; lane++)                       \
                result = name##_merge(stage, result, shared[thread + lane]);                       \
            if (phase == 0 && is_shared)                                                           \
                shared[thread] = result;                                                           \
            else                                                                                   \
                name##_finish(stage, item, result);                                                \
        }                                                                                          \
    }
DEFINE_BLOCK_FOLD(mean)
DEFINE_BLOCK_FOLD(presum)
DEFINE_BLOCK_FOLD(reduce)
DEFINE_BLOCK_FOLD(peak)

STAGE_FUNCTION void block_stage(const struct stage *stage, uint32_t phase, uint32_t thread,
                                struct partial *shared)
{
    switch ((enum stage_kind)stage->kind) {
    case STAGE_LOAD:
        block_load(stage, thread);
        break;
    case STAGE_UNFOLD:
        block_unfold(stage, thread);
        break;
    case STAGE_TWIDDLE:
        block_twiddle(stage, thread);
        break;
    case STAGE_MULTIPLY:
        block_multiply(stage, thread);
        break;
    case STAGE_STORE:
        block_store(stage, thread);
        break;
    case STAGE_MEAN:
        block_mean(stage, phase, thread, shared);
        break;
    case STAGE_PRESUM:
        block_presum(stage, phase, thread, shared);
        break;
    case STAGE_REDUCE:
        block_reduce(stage, phase, thread, shared);
        break;
    case STAGE_PEAK:
        block_peak(stage, phase, thread, shared);
        break;
    default: /* its op needs a launch */
        break;
    }
}

STAGE_FUNCTION uint32_t command_phases(const struct command *command)
{
    if (command->kind == COMMAND_FFT)
        return 1 + command->fft.pass_count;
    return command->kind == COMMAND_STAGE && stage_is_fold(&command->stage) ? 2 : 1;
}

/* `shared` has a partial result for each thread. */
STAGE_FUNCTION void command_run(const struct command *command, const struct doorbell *job,
                                uint32_t phase, uint32_t thread, struct partial *shared)
{
    if (command->kind == COMMAND_STAGE)
        block_stage(&command->stage, phase, thread, shared);
    else if (command->kind != COMMAND_FFT)
        block_copy(command->copy, command->kind == COMMAND_DOWNLOAD, job, thread);
    else if (phase == 0)
        fft_make_roots(&command->fft, thread);
    else
        fft_run_pass(&command->fft, phase - 1, thread);
}

#endif
