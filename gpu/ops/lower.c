#include "gpu/ops/lower.h"

#include <assert.h>
#include <string.h>

#include "gpu/ops/filter.h"
#include "gpu/ops/samples.h"
#include "gpu/ops/shape.h"
#include "gpu/ops/values.h"
#include "protocol/common/macros.h"

#define ADDRESS(name) &name##_op,
static const struct op_type *const types[] = { FOR_EACH_OP_TYPE(ADDRESS) };

/* The op is built in place, where its padding is zero, since chains compare with memcmp. */
static void offer(struct draft *draft, const struct op_type *type)
{
    struct chain *chain = draft->chain;
    assert(chain->op_count < CHAIN_MAX_OPS);
    struct chain_op *op = &chain->ops[chain->op_count];
    op->type = type;
    op->source = draft->newest;
    op->second_source = ARRAY_NONE;
    op->target = draft->newest = (int8_t)chain->op_count;
    if (!type->lower(draft, op)) {
        draft->newest = op->source;
        return;
    }
    op->is_per_template = draft->is_per_template;
    chain->op_count++;
}

void chain_compile(struct chain *chain, const struct spec *spec, const struct layout *layout,
                   bool is_all_complex)
{
    struct draft draft = {
        .chain = chain, .spec = spec, .newest = ARRAY_INPUT, .means = ARRAY_NONE
    };
    memset(chain, 0, sizeof *chain);
    shape_begin(&draft, layout, is_all_complex);
    samples_lower(&draft);
    filter_lower(&draft);
    draft.values = values_of_fft(&draft);
    /* The list ends with the op that writes the client's array, and so hands nothing on. */
    for (size_t i = 0; i < COUNT_OF(types) && draft.newest != ARRAY_NONE; i++)
        offer(&draft, types[i]);
    shape_end(&draft);
}
