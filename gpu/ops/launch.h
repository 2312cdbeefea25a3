/* Queues the ops of one chunk on a device. */
#ifndef GPU_OPS_LAUNCH_H
#define GPU_OPS_LAUNCH_H

#include "gpu/chain/route.h"

struct launch {
    const struct backend *backend;
    struct device *device;
    enum queue queue;
    struct fault *fault;

    const struct chain *chain;
    const struct cut *cut;
    const struct route *route;
    struct part part;
    /* The templates of this round, counted among the part's own. */
    uint64_t first_template, templates;

    char *input, *output; /* the part's share of the client's arrays, wherever it lies now */
    char *scratch;
    char *state;                    /* the part's share of the state, or NULL */
    char *tables[RESIDENT_ROLES];   /* NULL in a warm-up */
    const struct view *filter_view; /* of a filter that is a device array, or NULL */

    /* From the plan. */
    struct device_fft *fft, *inverse;
    const void *named_window;
    bool has_work_area;
};

/* Runs the list. The tables must be filled. */
void launch_ops(struct launch *launch);

/* The rest serve the ops. Once a call to the backend has failed, they queue nothing more. */
bool launch_has_failed(const struct launch *launch);

/* The first template of this round, counted among the job's. */
static inline uint64_t launch_template(const struct launch *launch)
{
    return launch->part.first_template + launch->first_template;
}

/* Whether the part's steps meet no further template, in this chunk or a later one. */
static inline bool launch_is_last_round(const struct launch *launch)
{
    return launch_template(launch) + launch->templates == launch->chain->templates;
}

/* Where the route puts an op's source or target. NULL for ARRAY_NONE. */
char *launch_array(const struct launch *launch, int array);

/* Gives a stage that mixes the frequencies of this round. */
void launch_bind_tuning(const struct launch *launch, struct stage_mix *mix);

void launch_copy(const struct launch *launch, const void *from, void *to, uint64_t bytes);
void launch_stage(const struct launch *launch, struct stage *stage, const void *from, void *to);

#endif
