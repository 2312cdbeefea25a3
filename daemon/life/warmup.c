#include "daemon/life/warmup.h"

#include "protocol/common/macros.h"

/* No uid or token has it. */
#define OWN_USER_ID UINT64_MAX

static void end(struct warmup *warmup, const struct fault *cause)
{
    struct fault fault;
    warmup->is_running = false;
    if (cause)
        fault_set(&fault, cause->code, "plan %zu of the settings: %s", warmup->next,
                  cause->message);
    else
        engine_keep_only(warmup->rehearsal.engine, warmup->mark);
    warmup->on_done(warmup, cause ? &fault : NULL);
}

static void build_next(struct warmup *warmup)
{
    if (warmup->next == warmup->settings->plan_count) {
        end(warmup, NULL);
        return;
    }
    warmup->rehearsal.spec = &warmup->settings->plans[warmup->next++];
    struct spec spec = *warmup->rehearsal.spec;
    struct layout layout;
    struct fault fault;
    spec_resolve(&spec, &layout, &fault);
    chain_compile(&warmup->rehearsal.chain, &spec, &layout, false);
    if (rehearsal_start(&warmup->rehearsal, &fault))
        end(warmup, &fault);
}

static void on_rehearsed(struct rehearsal *rehearsal, const struct fault *fault)
{
    struct warmup *warmup = CONTAINER_OF(rehearsal, struct warmup, rehearsal);
    if (fault)
        end(warmup, fault);
    else
        build_next(warmup);
}

void warmup_init(struct warmup *warmup, struct engine *engine)
{
    share_init(&warmup->user, &engine->scheduler.root, OWN_USER_ID);
    share_init(&warmup->share, &warmup->user, OWN_USER_ID);
    warmup->rehearsal.engine = engine;
    warmup->rehearsal.share = &warmup->share;
    warmup->rehearsal.on_done = on_rehearsed;
}

void warmup_start(struct warmup *warmup, const struct settings *settings,
                  void (*on_done)(struct warmup *warmup, const struct fault *fault))
{
    warmup->settings = settings;
    warmup->on_done = on_done;
    warmup->next = 0;
    warmup->rehearsal.keep = ++warmup->mark;
    warmup->is_running = true;
    build_next(warmup);
}

void warmup_abort(struct warmup *warmup, const struct fault *reason)
{
    if (warmup->is_running)
        rehearsal_abort(&warmup->rehearsal, reason);
}
