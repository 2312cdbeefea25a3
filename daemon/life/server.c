#include "daemon/life/server.h"

#include <stdlib.h>
#include <string.h>

#include "config/group.h"
#include "daemon/base/log.h"
#include "daemon/base/systemd.h"
#include "daemon/life/stop.h"
#include "daemon/report/monitor.h"
#include "protocol/common/clock.h"
#include "protocol/common/cores.h"
#include "protocol/common/macros.h"

#define TRIM_MS 5000
/* The most that polling the rings adds to the wait of a request on a socket. */
#define RING_SPIN_NS 4000

static void on_news(struct wakeup *wakeup)
{
    struct server *server = CONTAINER_OF(wakeup, struct server, wakeup);
    struct fault fault;
    wakeup_stay_awake(wakeup);
    copiers_collect(&server->wire.copiers);
    rings_collect(&server->wire);
    if (service_collect(&server->service))
        wakeup_notify(wakeup);
    if (engine_health(server->service.engine, &fault))
        stop_at_once(server, &fault);
    if (server->service.pinner.loss.code)
        stop_at_once(server, &server->service.pinner.loss);
}

/* An idle handle runs in the next turn, and keeps the loop from sleeping before it. */
static void on_next_turn(uv_idle_t *idle)
{
    struct server *server = idle->data;
    uv_idle_stop(idle);
    credit_wake_all(&server->service);
}

static void on_out_of_credit(struct service *service)
{
    uv_idle_start(&CONTAINER_OF(service, struct server, service)->next_turn, on_next_turn);
}

static void end_turn(struct server *server)
{
    server->service.turn++;
    wire_settle_all(&server->wire);
    engine_flush(server->service.engine);
}

/* Takes turns that make no system call while any ring is awake, until the sockets are due a look.
 */
static void serve_rings(struct server *server)
{
    struct wakeup *wakeup = &server->wakeup;
    uint64_t now = clock_ns(), until = now + RING_SPIN_NS;
    for (;;) {
        /* Once the loop may sleep, so must every ring. */
        uint64_t poll_ns = wakeup->is_polling ? wakeup->poll_ns : 0;
        rings_sweep(&server->wire, now, poll_ns);
        engine_flush(server->service.engine);
        if (poll_ns)
            wakeup_take_news(wakeup);
        end_turn(server);
        if (TAILQ_EMPTY(&server->wire.awake_rings))
            return;
        if (!poll_ns || (now = clock_ns()) >= until)
            break;
    }
    uv_idle_start(&server->next_turn, on_next_turn);
}

static void before_waiting(uv_prepare_t *settling)
{
    struct server *server = settling->data;
    end_turn(server);
    if (!TAILQ_EMPTY(&server->wire.awake_rings))
        serve_rings(server);
    if (stop_is_complete(server))
        uv_stop(&server->loop);
}

static void on_trim(uv_timer_t *timer)
{
    struct server *server = timer->data;
    if (!staging_trim(&server->service.staging))
        uv_timer_stop(timer);
}

static void on_staging_grown(struct staging *staging)
{
    struct server *server = CONTAINER_OF(staging, struct server, service.staging);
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
    wire_accept(context, socket, &peer);
}

static void on_warm(struct warmup *warmup, const struct fault *failure)
{
    struct server *server = CONTAINER_OF(warmup, struct server, warmup);
    struct fault fault;
    if (server->service.phase != PHASE_STARTING)
        return;
    if (failure ||
        listener_start(&server->listener, &server->loop, on_client, &server->wire, &fault) ||
        gate_start(&server->gate, &fault)) {
        stop_for_fault(server, failure ? failure : &fault);
        return;
    }
    server->service.phase = PHASE_SERVING;
    /* Until now there was nobody whom compiling could stall. */
    engine_set_compile_timeout(server->service.engine, server->settings.compile_timeout_ms);
    log_line(LOG_LEVEL_INFO, "fftd %s is ready on %s", FFTD_VERSION,
             server->listener.made_file ? server->settings.socket : "the socket passed in");
    systemd_tell("READY=1", "Serving");
    reload_resume(server);
}

static void on_tested(struct self_test *test, const struct fault *fault)
{
    struct server *server = CONTAINER_OF(test, struct server, self_test);
    if (server->service.phase != PHASE_STARTING)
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
    test->engine = server->service.engine;
    test->pinner = &server->service.pinner;
    test->share = server->warmup.share;
    test->submission = server->warmup.submission;
    test->on_done = on_tested;
    test->on_unusable = server->settings.device_count ? NULL : warn_of_unusable;
    systemd_tell("", "Testing the devices and building plans");
    if (self_test_start(test, &fault))
        stop_for_fault(server, &fault);
}

static void log_devices(const struct engine *engine)
{
    for (unsigned i = 0; i < engine_stats(engine).worker_count; i++) {
        struct worker_stats worker = engine_worker_stats(engine, i);
        if (*worker.bus_id)
            log_line(LOG_LEVEL_INFO, "device %u: %s, bus id %s, UUID %s", worker.device_index,
                     worker.name, worker.bus_id, worker.uuid);
        else
            log_line(LOG_LEVEL_INFO, "device %u: %s", worker.device_index, worker.name);
    }
}

static void warn(const char *message)
{
    log_line(LOG_LEVEL_WARNING, "%s", message);
}

struct engine_options server_engine_options(const struct settings *settings,
                                            const char *devices[SETTINGS_MAX_DEVICES])
{
    for (unsigned i = 0; i < settings->device_count; i++)
        devices[i] = settings->devices[i];
    return (struct engine_options){
        .backend = settings->backend,
        .devices = devices,
        .device_count = settings->device_count,
        .cpu_threads = (unsigned)settings->cpu_threads,
        .memory_budget = settings->memory_budget,
        .slot_size = settings->slot_size,
        .fuse_limit = settings->fuse_limit,
        .pin_slice = settings->pin_slice,
        .plan_cache_count = settings->plan_cache_count,
        .plan_cache_bytes = settings->plan_cache_bytes,
        .poll_ns = cores_allow_polling() ? settings->poll_us * NS_PER_US : 0,
        .warn = warn,
    };
}

static int open_loop(struct server *server, struct fault *fault)
{
    uv_loop_t *loop = &server->loop;
    int error = uv_loop_init(loop);
    if (!error)
        error = wakeup_open(&server->wakeup, loop, on_news);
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

static int serve_with(struct server *server, struct engine *engine, struct fault *fault)
{
    log_devices(engine);
    if (warmup_open(&server->warmup, engine, fault) ||
        service_start(&server->service, engine, fault))
        return fault->code;
    uv_signal_start(&server->terminate, on_stop_signal, SIGTERM);
    uv_signal_start(&server->interrupt, on_stop_signal, SIGINT);
    watchdog_start(server);
    begin_start(server);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    copiers_stop(&server->wire.copiers);
    service_stop(&server->service);
    return 0;
}

static int serve(struct server *server, struct fault *fault)
{
    const char *devices[SETTINGS_MAX_DEVICES];
    struct engine_options options = server_engine_options(&server->settings, devices);
    struct engine *engine;
    options.notify = server->service.pinner.notify = wakeup_notify;
    options.context = server->service.pinner.context = &server->wakeup;
    server->wakeup.poll_ns = options.poll_ns;
    int code =
        engine_start(&options, &engine, fault) ? fault->code : serve_with(server, engine, fault);
    engine_stop(engine);
    warmup_close(&server->warmup);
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

static int find_admin_group(struct server *server, struct fault *fault)
{
    if (group_find(server->settings.admin_group, &server->wire.admin_group, fault))
        return fault_set(fault, fault->code, "admin_group: %s", fault->message);
    return 0;
}

static int run_loop(struct server *server, struct fault *fault)
{
    if (open_loop(server, fault))
        return fault->code;
    int code = open_listener(server, fault);
    if (!code)
        code = gate_open(&server->gate, fault);
    if (!code)
        code = find_admin_group(server, fault);
    if (!code)
        code = monitor_open(&server->http, &server->loop, &server->service, fault);
    if (!code)
        code = serve(server, fault);
    listener_close(&server->listener);
    gate_close(&server->gate);
    http_close(&server->http);
    uv_close((uv_handle_t *)&server->wakeup.async, NULL);
    uv_close((uv_handle_t *)&server->wakeup.polling, NULL);
    close_loop(server);
    return code;
}

int server_run(struct server *server)
{
    struct fault fault;
    server->service.started_at = clock_ns();
    server->service.settings = &server->settings;
    server->service.on_out_of_credit = on_out_of_credit;
    server->service.staging.on_grown = on_staging_grown;
    server->wire.service = &server->service;
    server->wire.loop = &server->loop;
    server->wire.clock = &server->watchdog.clock;
    server->wire.wakeup = &server->wakeup;
    server->gate.wire = &server->wire;
    int code = wire_open(&server->wire, &fault);
    if (!code) {
        code = run_loop(server, &fault);
        wire_close(&server->wire);
    }
    if (code)
        stop_report(&fault);
    return code ? EXIT_FAILURE : server->exit_status;
}
