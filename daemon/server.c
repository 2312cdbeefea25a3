#include "daemon/server.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/life/stop.h"
#include "daemon/life/systemd.h"
#include "daemon/log.h"
#include "daemon/ops/run.h"
#include "gpu/module.h"
#include "protocol/common/clock.h"
#include "protocol/common/cores.h"
#include "protocol/common/macros.h"

#define TRIM_MS 5000
#define ZONE_BYTES 8192

static void on_news(struct pulse *pulse)
{
    struct server *server = CONTAINER_OF(pulse, struct server, pulse);
    struct fault fault;
    server->monitor.now = clock_ns();
    pulse_stay_awake(pulse);
    bool has_more = work_collect(&server->engine);
    if (pinner_collect(&server->pinner) || has_more)
        pulse_notify(pulse);
    if (engine_health(&server->engine, &fault))
        stop_at_once(server, &fault);
    if (server->pinner.loss.code)
        stop_at_once(server, &server->pinner.loss);
}

static void before_waiting(uv_prepare_t *settling)
{
    struct server *server = settling->data;
    server->turn++;
    connection_settle_all(server);
    scheduler_flush(&server->engine.scheduler);
    if (stop_is_complete(server))
        uv_stop(&server->loop);
}

static void on_trim(uv_timer_t *timer)
{
    struct server *server = timer->data;
    if (!staging_trim(&server->staging))
        uv_timer_stop(timer);
}

static void on_staging_grown(struct staging *staging)
{
    struct server *server = CONTAINER_OF(staging, struct server, staging);
    if (!uv_is_active((uv_handle_t *)&server->trimming))
        uv_timer_start(&server->trimming, on_trim, TRIM_MS, TRIM_MS);
}

static void on_stop_signal(uv_signal_t *signal, int number)
{
    log_line(LOG_LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(number));
    stop_gracefully(signal->data);
}

static void on_hang_up(uv_signal_t *signal, int number)
{
    (void)number;
    reload_request(signal->data);
}

static void on_client(void *context, int socket)
{
    struct peer peer = peer_of_unix_socket(socket);
    connection_open(context, socket, &peer);
}

static void on_warm(struct warmup *warmup, const struct fault *failure)
{
    struct server *server = CONTAINER_OF(warmup, struct server, warmup);
    struct fault fault;
    if (server->phase != PHASE_STARTING)
        return;
    if (failure || listener_start(&server->listener, &server->loop, on_client, server, &fault) ||
        gate_start(server, &fault)) {
        stop_for_fault(server, failure ? failure : &fault);
        return;
    }
    server->phase = PHASE_SERVING;
    /* Until now there was nobody whom compiling could stall. */
    server->engine.compiler.timeout_ms = server->settings.compile_timeout_ms;
    log_line(LOG_LEVEL_INFO, "fftd %s is ready on %s", FFTD_VERSION,
             server->listener.made_file ? server->settings.socket : "the socket passed in");
    systemd_tell("READY=1", "Serving");
    reload_resume(server);
}

static void on_tested(struct self_test *test, const struct fault *fault)
{
    struct server *server = CONTAINER_OF(test, struct server, self_test);
    if (server->phase != PHASE_STARTING)
        return;
    if (fault)
        stop_for_fault(server, fault);
    else
        warmup_start(&server->warmup, &server->settings, on_warm);
}

static void warn_of_unusable(const struct fault *cause)
{
    log_line(LOG_LEVEL_WARNING, "a device is left out: %s", cause->message);
}

static void begin_start(struct server *server)
{
    struct self_test *test = &server->self_test;
    struct fault fault;
    warmup_init(&server->warmup, &server->engine);
    test->engine = &server->engine;
    test->pinner = &server->pinner;
    test->share = &server->warmup.share;
    test->on_done = on_tested;
    test->on_unusable = server->settings.device_count ? NULL : warn_of_unusable;
    systemd_tell("", "Testing the devices and building plans");
    if (self_test_start(test, &fault))
        stop_for_fault(server, &fault);
}

static void log_device(const struct worker *worker)
{
    const struct device_identity *identity = &worker->identity;
    if (*identity->bus_id)
        log_line(LOG_LEVEL_INFO, "device %u: %s, bus id %s, UUID %s", worker->device_index,
                 worker->target.info.name, identity->bus_id, identity->uuid);
    else
        log_line(LOG_LEVEL_INFO, "device %u: %s", worker->device_index, worker->target.info.name);
}

static int start_engine(struct server *server, struct fault *fault)
{
    const struct settings *settings = &server->settings;
    const char *devices[SETTINGS_MAX_DEVICES], *obstacle = module_gpu_obstacle("");
    for (unsigned i = 0; i < settings->device_count; i++)
        devices[i] = settings->devices[i];
    server->pulse.poll_ns = cores_allow_polling() ? settings->poll_us * NS_PER_US : 0;
    struct engine_options options = {
        .backend = settings->backend,
        .devices = devices,
        .device_count = settings->device_count,
        .on_unusable = warn_of_unusable,
        .cpu_threads = (unsigned)settings->cpu_threads,
        .poll_ns = server->pulse.poll_ns,
        .slot_size = settings->slot_size,
        .worker = { .memory_budget = settings->memory_budget,
                    .pin_slice = settings->pin_slice,
                    .plan_cache_count = settings->plan_cache_count,
                    .plan_cache_bytes = settings->plan_cache_bytes },
        .notify = pulse_notify,
        .context = &server->pulse,
    };
    bool is_auto = strcmp(settings->backend, "auto") == 0, has_gpu = is_auto && module_sees_gpu("");
    if (is_auto && !has_gpu)
        log_line(LOG_LEVEL_WARNING, "%s, so transforms run on the CPU",
                 obstacle ? obstacle : "there is no NVIDIA GPU");
    if (engine_start(&server->engine, &options, fault)) {
        if (obstacle && (has_gpu || strcmp(settings->backend, "cuda") == 0))
            fault_set(fault, fault->code, "%s: %s", obstacle, fault->message);
        if (has_gpu)
            fault_set(fault, fault->code, "%s (to serve without the GPU, set backend = cpu)",
                      fault->message);
        return fault->code;
    }
    for (unsigned i = 0; i < server->engine.worker_count; i++)
        log_device(server->engine.workers[i]);
    return 0;
}

static int open_loop(struct server *server, struct fault *fault)
{
    uv_loop_t *loop = &server->loop;
    int error = uv_loop_init(loop);
    if (!error)
        error = pulse_open(&server->pulse, loop, on_news);
    if (error)
        return fault_set(fault, FAULT_FAILED, "cannot start the loop: %s", uv_strerror(error));
    uv_prepare_init(loop, &server->settling);
    uv_idle_init(loop, &server->next_turn);
    server->next_turn.data = server;
    uv_timer_init(loop, &server->trimming);
    uv_timer_init(loop, &server->deadline);
    uv_signal_init(loop, &server->terminate);
    uv_signal_init(loop, &server->interrupt);
    server->settling.data = server->trimming.data = server->deadline.data = server->terminate.data =
        server->interrupt.data = server;
    uv_prepare_start(&server->settling, before_waiting);
    uv_signal_init(loop, &server->hang_up);
    server->hang_up.data = server;
    uv_signal_start(&server->hang_up, on_hang_up, SIGHUP);
    return 0;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void silence_handle(uv_handle_t *handle, void *unused)
{
    if (handle->type == UV_SIGNAL || handle->type == UV_PREPARE)
        close_handle(handle, unused);
    else if (handle->type == UV_TIMER)
        uv_timer_stop((uv_timer_t *)handle);
}

static void close_loop(struct server *server)
{
    /* The engine is gone, so nothing that would use it may fire in the last turns. */
    uv_walk(&server->loop, silence_handle, NULL);
    /* Connections close their own handles, over two turns. */
    uv_run(&server->loop, UV_RUN_NOWAIT);
    uv_walk(&server->loop, close_handle, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
}

static int serve(struct server *server, struct fault *fault)
{
    if (monitor_track_workers(server, fault) ||
        pinner_start(&server->pinner, &server->engine, server->settings.pin_slice, fault))
        return fault->code;
    ledger_init(&server->ledger, &server->settings, &server->engine.scheduler.root);
    server->staging.ledger = &server->ledger;
    server->staging.pinner = &server->pinner;
    server->staging.on_grown = on_staging_grown;
    int code = staging_start(&server->staging, fault);
    if (!code) {
        uv_signal_start(&server->terminate, on_stop_signal, SIGTERM);
        uv_signal_start(&server->interrupt, on_stop_signal, SIGINT);
        watchdog_start(server);
        begin_start(server);
        uv_run(&server->loop, UV_RUN_DEFAULT);
    }
    pinner_stop(&server->pinner);
    return code;
}

static int open_listener(struct server *server, struct fault *fault)
{
    int socket;
    if (systemd_take_socket(&socket, fault))
        return fault->code;
    if (socket < 0)
        return listener_open_path(&server->listener, server->settings.socket, fault);
    listener_adopt(&server->listener, socket);
    return 0;
}

static int run_loop(struct server *server, struct fault *fault)
{
    if (open_loop(server, fault))
        return fault->code;
    int code = open_listener(server, fault);
    if (!code)
        code = gate_open(server, fault);
    if (!code)
        code = monitor_open(server, fault);
    if (!code) {
        code = start_engine(server, fault) ? fault->code : serve(server, fault);
        engine_stop(&server->engine);
    }
    listener_close(&server->listener);
    gate_close(&server->gate);
    monitor_close(&server->monitor);
    uv_close((uv_handle_t *)&server->pulse.bell, NULL);
    uv_close((uv_handle_t *)&server->pulse.polling, NULL);
    close_loop(server);
    runs_release_spares();
    return code;
}

int server_run(struct server *server)
{
    struct fault fault;
    server->started_at = clock_ns();
    TAILQ_INIT(&server->connections);
    TAILQ_INIT(&server->unsettled);
    TAILQ_INIT(&server->out_of_credit);
    int code = FAULT_NO_MEMORY;
    if (msgpack_zone_init(&server->zone, ZONE_BYTES)) {
        code = run_loop(server, &fault);
        msgpack_zone_destroy(&server->zone);
    } else {
        fault_no_memory(&fault);
    }
    if (code)
        stop_report(&fault);
    return code ? EXIT_FAILURE : server->exit_status;
}
