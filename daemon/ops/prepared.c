#include "daemon/ops/prepared.h"

static struct prepared *allocate(const struct spec *spec, const struct layout *layout,
                                 struct fault *fault)
{
    struct prepared *prepared = malloc(sizeof *prepared);
    if (!prepared) {
        fault_no_memory(fault);
        return NULL;
    }
    prepared->references = 1;
    prepared->spec = *spec;
    prepared->layout = *layout;
    prepared->recipe.spec = prepared->batch.spec = &prepared->spec;
    return prepared;
}

static struct prepared *complete(const struct engine *engine, struct prepared *prepared,
                                 struct fault *fault)
{
    if (!engine_prepare(engine, &prepared->recipe, fault))
        return prepared;
    free(prepared);
    return NULL;
}

struct prepared *prepared_create(const struct engine *engine, const struct spec *spec,
                                 const struct layout *layout, struct fault *fault)
{
    struct prepared *prepared = allocate(spec, layout, fault);
    if (!prepared)
        return NULL;
    chain_compile(&prepared->recipe.chain, spec, layout, false);
    prepared = complete(engine, prepared, fault);
    if (prepared)
        engine_prepare_batch(engine, &prepared->recipe, &prepared->batch, spec, layout);
    return prepared;
}

struct prepared *prepared_for_piece(const struct engine *engine, const struct prepared *stream,
                                    uint64_t count, const struct advance *advance,
                                    struct fault *fault)
{
    struct prepared *prepared = allocate(&stream->spec, &advance->layout, fault);
    if (!prepared)
        return NULL;
    prepared->recipe.chain = stream->recipe.chain;
    chain_set_piece(&prepared->recipe.chain, count, advance);
    return complete(engine, prepared, fault);
}

struct prepared *prepared_hold(struct prepared *prepared)
{
    prepared->references++;
    return prepared;
}

void prepared_release(struct prepared *prepared)
{
    if (prepared && --prepared->references == 0)
        free(prepared);
}
