#include "daemon/life/warmup.h"

#include "protocol/common/macros.h"

/* No uid or token has it. */
#define OWN_USER_ID UINT64_MAX

static void forget_prepared(struct warmup *warmup)
{
    prepared_release(warmup->prepared);
    warmup->prepared = NULL;
}

static void end(struct warmup *warmup, const struct fault *cause)
{
    struct fault fault;
    warmup->is_running = false;
    forget_prepared(warmup);
    if (cause)
        fault_set(&fault, cause->code, "plan %zu of the settings: %s", warmup->next,
                  cause->message);
    else
        engine_keep_only(warmup->engine, warmup->mark);
    warmup->on_done(warmup, cause ? &fault : NULL);
}

static void build_next(struct warmup *warmup)
{
    if (warmup->next == warmup->settings->plan_count) {
        end(warmup, NULL);
        return;
    }
    struct spec spec = warmup->settings->plans[warmup->next++];
    struct layout layout;
    struct fault fault;
    forget_prepared(warmup);
    if (!spec_resolve(&spec, &layout, &fault))
        warmup->prepared = engine_prepare(warmup->engine, &spec, &layout, &fault);
    struct job_order order = { .prepared = warmup->prepared,
                               .sink = &warmup->sink,
                               .share = warmup->share };
    if (!warmup->prepared ||
        engine_warm(warmup->engine, warmup->submission, &order, warmup->mark, &fault))
        end(warmup, &fault);
}

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    struct warmup *warmup = CONTAINER_OF(sink, struct warmup, sink);
    if (news->fault)
        end(warmup, news->fault);
    else
        build_next(warmup);
}

int warmup_open(struct warmup *warmup, struct engine *engine, struct fault *fault)
{
    warmup->engine = engine;
    warmup->sink.on_news = on_news;
    warmup->user = share_create(engine, NULL, OWN_USER_ID);
    warmup->share = warmup->user ? share_create(engine, warmup->user, OWN_USER_ID) : NULL;
    warmup->submission = submission_create();
    return warmup->share && warmup->submission ? 0 : fault_no_memory(fault);
}

void warmup_close(struct warmup *warmup)
{
    submission_destroy(warmup->submission);
    share_destroy(warmup->share);
    share_destroy(warmup->user);
}

void warmup_start(struct warmup *warmup, const struct settings *settings,
                  void (*on_done)(struct warmup *warmup, const struct fault *fault))
{
    warmup->settings = settings;
    warmup->on_done = on_done;
    warmup->next = 0;
    warmup->mark++;
    warmup->is_running = true;
    build_next(warmup);
}

void warmup_abort(struct warmup *warmup, const struct fault *reason)
{
    if (warmup->is_running)
        engine_cancel(warmup->engine, warmup->submission, reason);
}
