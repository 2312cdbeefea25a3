#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/log_writer.h"
#include "daemon/base/systemd.h"
#include "daemon/life/stop.h"

#define EXIT_USAGE 2
/* Each time that the heap grows, the loop waits for any page fault that the pinner is taking. */
#define HEAP_STEP_BYTES (4 << 20)

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Otherwise a client's socket could get one of their numbers, and with it the log. Read-only, so
 * that writing to one still fails. */
static void occupy_standard_descriptors(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != number)
            _exit(EXIT_FAILURE);
}

static int serve(struct server *server)
{
    struct fault fault;
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    systemd_keep_jit_cache();
    log_set_level(server->settings.log_level);
    if (log_writer_start(&fault)) {
        stop_report(&fault);
        return EXIT_FAILURE;
    }
    int status = server_run(server);
    log_writer_stop();
    return status;
}

static bool probe(const struct settings *settings)
{
    const char *devices[SETTINGS_MAX_DEVICES];
    struct engine_options options = server_engine_options(settings, devices);
    struct fault fault;
    if (!engine_probe(&options, stdout, &fault))
        return true;
    log_line(LOG_LEVEL_ERROR, "%s", fault.message);
    return false;
}

static int act(struct server *server)
{
    switch (server->settings.action) {
    case ACTION_HELP:
        settings_print_help(stdout);
        break;
    case ACTION_VERSION:
        puts("fftd " FFTD_VERSION);
        break;
    case ACTION_CHECK_CONFIG:
        settings_print(&server->settings, stdout);
        break;
    case ACTION_PROBE:
        if (!probe(&server->settings))
            return EXIT_FAILURE;
        break;
    case ACTION_SERVE:
        return serve(server);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int load_tokens(struct server *server, struct fault *fault)
{
    const struct settings *settings = &server->settings;
    if (!*settings->tcp.host || settings->action == ACTION_PROBE)
        return 0;
    /* systemd sets MAINPID for the check before a reload. That check may not read the credential,
     * which cannot have changed, and must let the last token of a file be revoked. */
    static const struct tokens running;
    bool is_reload = settings->action == ACTION_CHECK_CONFIG && getenv("MAINPID");
    if (is_reload && !settings->token_file && getenv("CREDENTIALS_DIRECTORY"))
        return 0;
    return tokens_load(&server->gate.tokens, settings, is_reload ? &running : NULL, fault);
}

int main(int argc, char **argv)
{
    static struct server server;
    struct fault fault;
    engine_run_if_helper(argc, argv);
    occupy_standard_descriptors();
    mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
    if (settings_load(&server.settings, argc, argv, &fault) || load_tokens(&server, &fault)) {
        stop_report(&fault);
        settings_release(&server.settings);
        return EXIT_USAGE;
    }
    server.reload.argc = argc;
    server.reload.argv = argv;
    int status = act(&server);
    tokens_release(&server.gate.tokens);
    settings_release(&server.settings);
    return status;
}
