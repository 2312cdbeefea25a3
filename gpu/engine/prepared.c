/* From a spec to the recipe that its jobs share. */
#include <inttypes.h>
#include <string.h>

#include "gpu/engine/internals.h"
#include "gpu/ops/lower.h"
#include "gpu/worker/fuse.h"
#include "gpu/worker/merge.h"
#include "gpu/worker/room.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* Equal pieces of a reduction are of three kinds: they open a row, add to it, or complete it. */
#define KEPT_PIECES 3

struct whole_prepared {
    struct prepared shown;
    uint64_t references;
    /* A stream's latest small pieces. Preparing each anew would double the loop's work. */
    struct kept_piece {
        struct piece_key key;
        struct whole_prepared *piece;
    } kept[KEPT_PIECES];
    uint64_t pieces_kept; /* so far */
    struct recipe recipe;
    struct recipe batch, fused; /* of a merged batch, and as a program */
};

static struct whole_prepared *whole_of(const struct prepared *prepared)
{
    return CONTAINER_OF(prepared, struct whole_prepared, shown);
}

const struct recipe *prepared_recipe(const struct prepared *prepared)
{
    return &whole_of(prepared)->recipe;
}

const struct recipe *prepared_program(const struct prepared *prepared)
{
    return prepared->is_program ? &whole_of(prepared)->fused : NULL;
}

static bool has_too_long_axis(const struct chain *chain)
{
    uint64_t longest = 0;
    for (uint32_t dim = 0; dim < chain->rank; dim++)
        if (chain->role[dim] != CHAIN_BATCH)
            longest = larger(
                longest, larger(chain->input.shape[dim], chain->input.fft_size[chain->role[dim]]));
    return larger(longest, chain->real_length) > STAGE_MOST_POINTS;
}

static void set_costs(struct recipe *recipe)
{
    const struct part whole = chain_whole(&recipe->chain), size = recipe->cut.size;
    uint64_t boxes =
        divide_up(whole.channels, size.channels) * divide_up(whole.templates, size.templates);
    recipe->step_cost = divide_up(recipe->cut.cost, size.planes * size.steps);
    recipe->cost = saturated_product(saturated_product(whole.planes, whole.steps),
                                     saturated_product(boxes, recipe->step_cost));
}

int recipe_complete(const struct engine *engine, struct recipe *recipe, struct fault *fault)
{
    const struct chain *chain = &recipe->chain;
    recipe->cut = cut_choose(chain, &engine->rules);
    set_costs(recipe);
    recipe->state_bytes = cut_state_bytes(chain, &recipe->cut);
    recipe->suits_express = pipeline_suits_express(recipe);
    recipe->batch = NULL;
    recipe->device_bytes = 0;
    if (chain->planes == 0)
        return 0;
    struct route route = route_copied(chain, &recipe->cut);
    uint64_t bytes = route_slot_bytes(&route) + route_scratch_bytes(&route) + tables_bytes(chain) +
                     plan_bytes(engine->backend, &recipe->cut.plan);
    recipe->device_bytes = bytes;
    if (bytes > engine->rules.budget)
        return room_refuse(bytes, engine->rules.budget, engine->workers[0]->options.memory_budget,
                           fault);
    if (has_too_long_axis(chain))
        return fault_set(fault, FAULT_TOO_LARGE,
                         "shape: a transformed axis has over %" PRIu64 " points",
                         STAGE_MOST_POINTS);
    return 0;
}

/* Lets small jobs of the recipe run as one batch, if they can. */
static void prepare_batch(const struct engine *engine, struct whole_prepared *whole)
{
    struct recipe *recipe = &whole->recipe;
    /* A batch rounds in its own way, and a reduction must repeat exactly. */
    if (!engine->rules.fixes_count || !recipe->suits_express || whole->shown.spec.reduce ||
        !recipe->chain.planes)
        return;
    /* Only complex FFTs are known never to let one row affect another. */
    chain_compile(&whole->batch.chain, &whole->shown.spec, &whole->shown.layout, true);
    merge_prepare(recipe, &whole->batch, &engine->rules);
}

static struct whole_prepared *allocate(const struct spec *spec, const struct layout *layout,
                                       struct fault *fault)
{
    struct whole_prepared *whole = malloc(sizeof *whole);
    if (!whole) {
        fault_no_memory(fault);
        return NULL;
    }
    whole->references = 1;
    whole->pieces_kept = 0;
    whole->shown.spec = *spec;
    whole->shown.layout = *layout;
    whole->recipe.spec = whole->batch.spec = &whole->shown.spec;
    whole->recipe.device = whole->batch.device = NULL;
    whole->shown.is_program = false;
    return whole;
}

static void show_state(struct prepared *shown, const struct chain *chain, uint64_t bytes)
{
    shown->open_row_bytes = chain->has_device_state ? 0 : bytes;
    shown->device_state_bytes = chain->has_device_state ? bytes : 0;
}

static struct prepared *complete(const struct engine *engine, struct whole_prepared *whole,
                                 struct fault *fault)
{
    if (recipe_complete(engine, &whole->recipe, fault)) {
        prepared_release(&whole->shown);
        return NULL;
    }
    show_state(&whole->shown, &whole->recipe.chain, whole->recipe.state_bytes);
    whole->shown.is_stream = whole->recipe.chain.is_stream;
    return &whole->shown;
}

struct prepared *engine_prepare(const struct engine *engine, const struct spec *spec,
                                const struct layout *layout, struct fault *fault)
{
    struct whole_prepared *whole = allocate(spec, layout, fault);
    if (!whole)
        return NULL;
    chain_compile(&whole->recipe.chain, spec, layout, false);
    if (!complete(engine, whole, fault))
        return NULL;
    prepare_batch(engine, whole);
    whole->shown.is_program = fuse_prepare(&whole->recipe, &whole->fused, &engine->rules);
    return &whole->shown;
}

struct prepared *prepared_of_chain(const struct engine *engine, const struct spec *spec,
                                   const struct layout *layout, const struct chain *chain,
                                   struct device_operands *device, struct fault *fault)
{
    struct whole_prepared *whole = allocate(spec, layout, fault);
    if (!whole) {
        free(device);
        return NULL;
    }
    whole->recipe.chain = *chain;
    whole->recipe.device = device;
    return complete(engine, whole, fault);
}

struct prepared *engine_prepare_stream(const struct engine *engine, const struct spec *spec,
                                       const struct layout *layout, struct fault *fault)
{
    struct prepared *prepared = engine_prepare(engine, spec, layout, fault);
    if (!prepared)
        return NULL;
    struct recipe *recipe = &whole_of(prepared)->recipe;
    prepared->is_stream = recipe->chain.is_stream = true;
    struct chain endless = recipe->chain;
    chain_set_endless(&endless);
    const struct cut cut = cut_choose(&endless, &engine->rules);
    show_state(prepared, &endless, cut_state_bytes(&endless, &cut));
    return prepared;
}

static void release_alone(struct whole_prepared *whole)
{
    if (--whole->references > 0)
        return;
    free(whole->recipe.device);
    free(whole);
}

static struct prepared *find_piece(const struct whole_prepared *stream, const struct piece_key *key)
{
    for (uint64_t i = 0; i < smaller(stream->pieces_kept, KEPT_PIECES); i++)
        if (memcmp(&stream->kept[i].key, key, sizeof *key) == 0)
            return &stream->kept[i].piece->shown;
    return NULL;
}

static void keep_piece(struct whole_prepared *stream, const struct piece_key *key,
                       struct whole_prepared *piece)
{
    struct kept_piece *oldest = &stream->kept[stream->pieces_kept % KEPT_PIECES];
    if (stream->pieces_kept++ >= KEPT_PIECES)
        release_alone(oldest->piece);
    *oldest = (struct kept_piece){ *key, piece };
    piece->references++;
}

struct prepared *engine_prepare_piece(const struct engine *engine, struct prepared *stream,
                                      uint64_t count, const struct advance *advance,
                                      struct fault *fault)
{
    const struct piece_key key = chain_piece_key(count, advance);
    struct prepared *kept = find_piece(whole_of(stream), &key);
    if (kept)
        return prepared_hold(kept);
    struct whole_prepared *whole = allocate(&stream->spec, &advance->layout, fault);
    if (!whole)
        return NULL;
    whole->recipe.chain = prepared_recipe(stream)->chain;
    chain_set_piece(&whole->recipe.chain, count, advance);
    if (!complete(engine, whole, fault))
        return NULL;
    whole->shown.is_program = fuse_prepare(&whole->recipe, &whole->fused, &engine->rules);
    if (whole->shown.is_program)
        keep_piece(whole_of(stream), &key, whole);
    return &whole->shown;
}

struct prepared *prepared_hold(struct prepared *prepared)
{
    whole_of(prepared)->references++;
    return prepared;
}

void prepared_release(struct prepared *prepared)
{
    if (!prepared)
        return;
    struct whole_prepared *whole = whole_of(prepared);
    if (whole->references == 1)
        for (uint64_t i = 0; i < smaller(whole->pieces_kept, KEPT_PIECES); i++)
            release_alone(whole->kept[i].piece);
    release_alone(whole);
}
