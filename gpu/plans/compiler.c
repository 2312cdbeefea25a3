#include "gpu/plans/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu/plans/compiler_wire.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

void compiler_init(struct compiler *compiler, const struct backend *backend)
{
    Dl_info module;
    pthread_mutex_init(&compiler->lock, NULL);
    compiler->backend = backend;
    compiler->socket = -1;
    compiler->module = backend->may_compile && dladdr(backend, &module)
                           ? open(module.dli_fname, O_RDONLY | O_CLOEXEC)
                           : -1;
}

static void dismiss(struct compiler *compiler)
{
    if (compiler->socket < 0)
        return;
    kill(compiler->pid, SIGKILL);
    close(compiler->socket);
    compiler->socket = -1;
}

static void bury(struct compiler *compiler, int options)
{
    if (compiler->pid && compiler->socket < 0 && waitpid(compiler->pid, NULL, options) != 0)
        compiler->pid = 0;
}

void compiler_release(struct compiler *compiler)
{
    dismiss(compiler);
    bury(compiler, WNOHANG);
    if (compiler->module >= 0)
        close(compiler->module);
    pthread_mutex_destroy(&compiler->lock);
}

/* With exec, since a forked child cannot use CUDA. */
static void spawn(struct compiler *compiler)
{
    char name[] = COMPILER_NAME, *arguments[] = { name, NULL };
    posix_spawn_file_actions_t actions;
    int ends[2];
    bury(compiler, 0);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    posix_spawn_file_actions_init(&actions);
    if (!posix_spawn_file_actions_adddup2(&actions, ends[1], HELPER_SOCKET) &&
        !posix_spawn_file_actions_adddup2(&actions, compiler->module, HELPER_MODULE) &&
        !posix_spawn(&compiler->pid, "/proc/self/exe", &actions, NULL, arguments, environ)) {
        compiler->socket = ends[0];
        compiler->starts++;
    } else {
        compiler->pid = 0;
        close(ends[0]);
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
}

static int await_answer(const struct compiler *compiler, uint64_t deadline, struct fault *fault)
{
    struct pollfd helper = { compiler->socket, POLLIN, 0 };
    int ready;
    do
        ready = poll(&helper, 1, (int)(excess(deadline, clock_ns()) / NS_PER_MS));
    while (ready < 0 && errno == EINTR);
    if (ready == 0)
        return fault_set(fault, FAULT_FAILED,
                         "compiling the plan took longer than compile_timeout");
    if (recv(compiler->socket, fault, sizeof *fault, MSG_DONTWAIT) != sizeof *fault)
        return fault_set(fault, FAULT_FAILED, "the process that compiled the plan has died");
    return fault->code;
}

/* Whether a helper has the device open, and is at work on the order. */
static bool hand_over(struct compiler *compiler, const struct compiler_order *order,
                      uint64_t deadline)
{
    struct fault fault;
    if (compiler->socket < 0)
        spawn(compiler);
    if (compiler->socket >= 0 && send(compiler->socket, order, sizeof *order, MSG_NOSIGNAL) > 0 &&
        !await_answer(compiler, deadline, &fault))
        return true;
    dismiss(compiler);
    return false;
}

static bool remembers(const struct compiler *compiler, const struct fft_key *key)
{
    for (uint64_t i = 0; i < smaller(compiler->remembered, COMPILER_REMEMBERS); i++)
        if (memcmp(&compiler->compiled[i], key, sizeof *key) == 0)
            return true;
    return false;
}

static int compile(struct compiler *compiler, const struct compiler_order *order,
                   struct fault *fault)
{
    uint64_t deadline = clock_ns() + compiler->timeout_ms * NS_PER_MS;
    bool was_running = compiler->socket >= 0;
    struct fault outcome;
    /* One that was running may have died since. */
    if (!hand_over(compiler, order, deadline) &&
        !(was_running && hand_over(compiler, order, deadline)))
        return 0;
    compiler->requests++;
    if (!await_answer(compiler, deadline, &outcome))
        return 0;
    dismiss(compiler);
    /* The helper's own context may have been the memory that was missing. */
    if (outcome.code == FAULT_NO_MEMORY)
        return 0;
    return fault_set(fault, FAULT_FAILED, "%s", outcome.message);
}

int compiler_warm(struct compiler *compiler, unsigned device_index, const struct fft_key *key,
                  struct fault *fault)
{
    if (compiler->module < 0 || !compiler->backend->may_compile(key))
        return 0;
    /* The same kernels serve any count. */
    struct fft_key kernels = *key;
    kernels.count = 0;
    int code = 0;
    pthread_mutex_lock(&compiler->lock);
    if (!remembers(compiler, &kernels)) {
        if (compiler->timeout_ms)
            code = compile(compiler, &(struct compiler_order){ device_index, *key }, fault);
        if (!code)
            compiler->compiled[compiler->remembered++ % COMPILER_REMEMBERS] = kernels;
        compiler->used_at = clock_ns();
    }
    pthread_mutex_unlock(&compiler->lock);
    return code;
}

void compiler_tidy(struct compiler *compiler, uint64_t idle_ms)
{
    if (pthread_mutex_trylock(&compiler->lock) != 0)
        return;
    if (clock_ns() - compiler->used_at > idle_ms * NS_PER_MS)
        dismiss(compiler);
    bury(compiler, WNOHANG);
    pthread_mutex_unlock(&compiler->lock);
}
