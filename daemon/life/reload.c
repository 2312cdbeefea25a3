#include "daemon/life/reload.h"

#include "daemon/base/log.h"
#include "daemon/base/systemd.h"
#include "daemon/life/server.h"
#include "protocol/common/macros.h"

static void report_refusal(const struct server *server, const struct fault *fault)
{
    struct fault status;
    fault_set(&status, fault->code, "the old settings stay in force: %s", fault->message);
    log_line(LOG_LEVEL_ERROR, "%s", status.message);
    systemd_tell(server->service.phase == PHASE_SERVING ? "READY=1" : "", status.message);
}

static void warn_of_restart(const char *key)
{
    log_line(LOG_LEVEL_WARNING, "the new value of %s needs a restart", key);
}

static int reload_tokens(struct server *server, struct fault *fault)
{
    struct settings settings;
    struct tokens tokens;
    if (!server->gate.listener.is_open)
        return 0;
    if (settings_load(&settings, server->reload.argc, server->reload.argv, fault))
        return fault->code;
    int code = tokens_load(&tokens, &settings, &server->gate.tokens, fault);
    settings_release(&settings);
    if (!code)
        gate_replace_tokens(&server->gate, &tokens);
    return code;
}

static void apply(struct server *server)
{
    settings_each_unreloadable(&server->settings, &server->reload.next, warn_of_restart);
    settings_release(&server->settings);
    server->settings = server->reload.next;
    engine_set_compile_timeout(server->service.engine, server->settings.compile_timeout_ms);
    log_set_level(server->settings.log_level);
    log_line(LOG_LEVEL_INFO, "reloaded the settings");
    systemd_tell("READY=1", "Serving");
    /* Their timeouts may have changed. */
    for (struct connection *connection = TAILQ_FIRST(&server->wire.connections); connection;
         connection = TAILQ_NEXT(connection, link))
        connection_touch(connection);
}

static void on_restored(struct warmup *warmup, const struct fault *fault)
{
    (void)fault;
    reload_resume(CONTAINER_OF(warmup, struct server, warmup));
}

static void on_built(struct warmup *warmup, const struct fault *fault)
{
    struct server *server = CONTAINER_OF(warmup, struct server, warmup);
    if (server->service.phase != PHASE_SERVING) {
        settings_release(&server->reload.next);
    } else if (fault) {
        settings_release(&server->reload.next);
        report_refusal(server, fault);
        /* Lets go of the plans that only the refused settings named. */
        warmup_start(warmup, &server->settings, on_restored);
    } else {
        apply(server);
        reload_resume(server);
    }
}

void reload_resume(struct server *server)
{
    struct reload *reload = &server->reload;
    struct fault fault;
    if (!reload->is_wanted || server->service.phase != PHASE_SERVING || server->warmup.is_running)
        return;
    reload->is_wanted = false;
    systemd_tell("RELOADING=1", "Reloading");
    if (settings_load(&reload->next, reload->argc, reload->argv, &fault))
        report_refusal(server, &fault);
    else
        warmup_start(&server->warmup, &reload->next, on_built);
}

void reload_request(struct server *server)
{
    struct fault fault;
    if (reload_tokens(server, &fault)) {
        report_refusal(server, &fault);
        return;
    }
    server->reload.is_wanted = true;
    reload_resume(server);
}
