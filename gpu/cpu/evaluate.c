/* The loops around an expression's machine. */
#define VECTOR_WIDTH 128

#include "gpu/cpu/compute.h"
#include "gpu/cpu/team.h"
#include "gpu/stages/evaluate_reduced.h"

/* It is fixed, so that a sum does not depend on the number of threads. */
#define MOST_SLICES 64

static void run_tiles(const void *context, uint64_t begin, uint64_t end)
{
    const struct evaluation *pass = context;
    for (uint64_t tile = begin; tile < end; tile++) {
        if (pass->expression.has_complex)
            evaluate_tile(pass, tile, 0, true);
        else
            evaluate_tile(pass, tile, 0, false);
    }
}

static void run_slices(const void *context, uint64_t begin, uint64_t end)
{
    const struct evaluation *pass = context;
    for (uint64_t i = begin; i < end; i++) {
        uint64_t unit = i % pass->units, slice = i / pass->units;
        struct partial total = reduced_slice(pass, unit, slice, 0, true);
        if (pass->is_along_reduced)
            reduced_put(pass, pass->kept.first + unit, slice, total);
    }
}

void PRECISE(cpu_evaluate)(const struct evaluation *evaluation)
{
    struct evaluation pass = *evaluation;
    evaluation_tile(&pass, (struct tiling){ .width = VECTOR_WIDTH,
                                            .most_lanes = 1,
                                            .most_team = 1,
                                            .threads = MOST_SLICES });
    uint64_t bytes =
        pass.kept.count * pass.reduced.count * pass.expression.term_count * sizeof(element);
    team_run(pass.reduce ? run_slices : run_tiles, &pass, pass.units * pass.slices, bytes);
    for (uint64_t item = 0; item < pass.kept.count && pass.slices > 1; item++)
        reduced_finish(&pass, pass.kept.first + item, reduced_merge_slices(&pass, item, 0, 1));
}
