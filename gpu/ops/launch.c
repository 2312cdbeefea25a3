#include "gpu/ops/launch.h"

#include "gpu/chain/demands.h"
#include "gpu/ops/op_type.h"
#include "protocol/common/sizes.h"

bool launch_has_failed(const struct launch *launch)
{
    return launch->backend->check(launch->device, launch->fault) || launch->fault->code;
}

char *launch_array(const struct launch *launch, int array)
{
    if (array == ARRAY_NONE)
        return NULL;
    /* A load that is left out has the input for its result. */
    if (array < route_first_op(launch->route))
        return launch->input;
    if (array == route_last_op(launch->route, launch->chain))
        return launch->output;
    return launch->scratch + launch->route->array_at[array];
}

void launch_bind_tuning(const struct launch *launch, struct stage_mix *mix)
{
    mix->tuning = (const double *)launch->tables[RESIDENT_TUNING];
    mix->first = launch_template(launch) * part_transforms(launch->part);
}

void launch_copy(const struct launch *launch, const void *from, void *to, uint64_t bytes)
{
    struct device_copy copy = { .target = to,
                                .source = from,
                                .width = bytes,
                                .height = 1,
                                .target_pitch = bytes,
                                .source_pitch = bytes };
    if (!launch_has_failed(launch))
        launch->backend->copy(launch->device, launch->queue, &copy);
}

void launch_stage(const struct launch *launch, struct stage *stage, const void *from, void *to)
{
    if (stage->lines == 0 || launch_has_failed(launch))
        return;
    stage->source = from;
    stage->target = to;
    if (stage_is_fold(stage)) {
        stage->partials = (struct partial *)(launch->scratch + launch->route->partials_at);
        stage_slice(stage, launch->route->partials);
    }
    launch->backend->stage(launch->device, launch->queue, stage);
}

void launch_ops(struct launch *launch)
{
    const struct chain_op *op = launch->chain->ops + route_first_op(launch->route);
    const struct chain_op *last = launch->chain->ops + route_last_op(launch->route, launch->chain);
    launch->first_template = 0;
    launch->templates = 1;
    for (; op <= last && !op->is_per_template; op++)
        op->type->run(launch, op);
    /* A warm-up has no tables, and one round loads all the kernels. */
    uint64_t templates = launch->part.templates, at_once = launch->cut->templates_at_once;
    uint64_t end =
        launch->tables[RESIDENT_FILTER] || launch->tables[RESIDENT_TUNING] ? templates : 1;
    for (launch->first_template = 0; launch->first_template < end;
         launch->first_template += at_once) {
        launch->templates = smaller(at_once, templates - launch->first_template);
        for (const struct chain_op *each = op; each <= last; each++)
            each->type->run(launch, each);
    }
}
