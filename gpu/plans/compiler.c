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

#define LOOK_EVERY_MS 50
/* Starting a helper takes about as long, so a plan that nobody wants any more may finish in that.
 */
#define GRACE_NS NS_PER_S

/* A plan on its way through a helper. */
struct errand {
    struct compiler *compiler;
    struct helper_process *helper;
    struct compiler_order order;
    const atomic_bool *is_abandoned;
    uint64_t started_at;
};

void compiler_init(struct compiler *compiler, const struct backend *backend)
{
    Dl_info module;
    pthread_mutex_init(&compiler->lock, NULL);
    pthread_cond_init(&compiler->has_free_helper, NULL);
    compiler->backend = backend;
    for (int i = 0; i < COMPILER_HELPERS; i++)
        compiler->helpers[i].socket = -1;
    compiler->module = backend->may_compile && dladdr(backend, &module)
                           ? open(module.dli_fname, O_RDONLY | O_CLOEXEC)
                           : -1;
}

static void dismiss(struct helper_process *helper)
{
    if (helper->socket < 0)
        return;
    kill(helper->pid, SIGKILL);
    close(helper->socket);
    helper->socket = -1;
}

static void reap(struct helper_process *helper, int options)
{
    if (helper->pid && helper->socket < 0 && waitpid(helper->pid, NULL, options) != 0)
        helper->pid = 0;
}

void compiler_release(struct compiler *compiler)
{
    for (int i = 0; i < COMPILER_HELPERS; i++) {
        dismiss(&compiler->helpers[i]);
        reap(&compiler->helpers[i], WNOHANG);
    }
    if (compiler->module >= 0)
        close(compiler->module);
    pthread_cond_destroy(&compiler->has_free_helper);
    pthread_mutex_destroy(&compiler->lock);
}

/* With exec, since a forked child cannot use CUDA. Returns 0 or an errno. */
static int spawn(struct compiler *compiler, struct helper_process *helper)
{
    char name[] = COMPILER_NAME, *arguments[] = { name, NULL };
    posix_spawn_file_actions_t actions;
    int ends[2];
    reap(helper, 0);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, ends[1], HELPER_SOCKET);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, compiler->module, HELPER_MODULE);
    if (!error)
        error = posix_spawn(&helper->pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    if (error) {
        helper->pid = 0;
        close(ends[0]);
    } else {
        helper->socket = ends[0];
        compiler->starts++;
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return error;
}

static int await_answer(const struct errand *errand, struct fault *fault)
{
    struct pollfd helper = { errand->helper->socket, POLLIN, 0 };
    while (poll(&helper, 1, LOOK_EVERY_MS) <= 0)
        if (*errand->is_abandoned && clock_ns() - errand->started_at > GRACE_NS)
            return fault_set(fault, FAULT_CANCELLED, "the plan is no longer wanted");
    if (recv(helper.fd, fault, sizeof *fault, MSG_DONTWAIT) != sizeof *fault)
        return fault_set(fault, FAULT_FAILED, "the process that compiled the plan has died");
    return fault->code;
}

/* Succeeds once the helper has the device open, and is at work on the order. */
static int hand_over(const struct errand *errand, struct fault *fault)
{
    struct helper_process *helper = errand->helper;
    int error = helper->socket < 0 ? spawn(errand->compiler, helper) : 0;
    if (!error && send(helper->socket, &errand->order, sizeof errand->order, MSG_NOSIGNAL) < 0)
        error = errno;
    int code =
        error ? fault_set(fault, FAULT_FAILED, "%s", strerror(error)) : await_answer(errand, fault);
    if (code)
        dismiss(helper);
    return code;
}

/* `trouble` gets why no helper could start, which is no failure of the plan. */
static int compile(const struct errand *errand, struct fault *trouble, struct fault *fault)
{
    bool was_running = errand->helper->socket >= 0;
    struct fault outcome;
    int code = hand_over(errand, &outcome);
    /* One that was running may have died since. */
    if (code && code != FAULT_CANCELLED && was_running)
        code = hand_over(errand, &outcome);
    if (code && code != FAULT_CANCELLED) {
        *trouble = outcome;
        return 0;
    }
    if (!code) {
        errand->compiler->requests++;
        code = await_answer(errand, &outcome);
    }
    if (code)
        dismiss(errand->helper);
    /* The helper's own context may have been the memory that was missing. */
    if (!code || code == FAULT_NO_MEMORY)
        return 0;
    return fault_set(fault, code == FAULT_CANCELLED ? code : FAULT_FAILED, "%s", outcome.message);
}

static bool remembers(const struct compiler *compiler, const struct fft_key *key)
{
    for (uint64_t i = 0; i < smaller(compiler->remembered, COMPILER_REMEMBERS); i++)
        if (memcmp(&compiler->compiled[i], key, sizeof *key) == 0)
            return true;
    return false;
}

/* Under the lock. It prefers one that runs. */
static struct helper_process *take_helper(struct compiler *compiler)
{
    for (;; pthread_cond_wait(&compiler->has_free_helper, &compiler->lock)) {
        struct helper_process *chosen = NULL;
        for (int i = 0; i < COMPILER_HELPERS; i++) {
            struct helper_process *helper = &compiler->helpers[i];
            if (!helper->is_taken && (!chosen || (chosen->socket < 0 && helper->socket >= 0)))
                chosen = helper;
        }
        if (chosen) {
            chosen->is_taken = true;
            return chosen;
        }
    }
}

/* Called with the lock, which it lets go of meanwhile. */
static int run_errand(struct errand *errand, struct fault *fault)
{
    struct compiler *compiler = errand->compiler;
    struct fault trouble = { 0 };
    errand->helper = take_helper(compiler);
    errand->started_at = clock_ns();
    pthread_mutex_unlock(&compiler->lock);
    int code = compile(errand, &trouble, fault);
    pthread_mutex_lock(&compiler->lock);
    errand->helper->is_taken = false;
    errand->helper->used_at = clock_ns();
    pthread_cond_signal(&compiler->has_free_helper);
    compiler->has_told_trouble &= trouble.code != 0;
    compiler->trouble = trouble;
    return code;
}

int compiler_warm(struct compiler *compiler, unsigned device_index, const struct fft_key *key,
                  const atomic_bool *is_abandoned, struct fault *fault)
{
    if (compiler->module < 0 || !compiler->backend->may_compile(key))
        return 0;
    struct errand errand = { .compiler = compiler,
                             .order = { device_index, *key },
                             .is_abandoned = is_abandoned };
    /* The same kernels serve any count. */
    struct fft_key kernels = *key;
    kernels.count = 0;
    int code = 0;
    pthread_mutex_lock(&compiler->lock);
    if (!remembers(compiler, &kernels)) {
        if (compiler->timeout_ms)
            code = run_errand(&errand, fault);
        if (!code)
            compiler->compiled[compiler->remembered++ % COMPILER_REMEMBERS] = kernels;
    }
    pthread_mutex_unlock(&compiler->lock);
    return code;
}

void compiler_tidy(struct compiler *compiler, uint64_t idle_ms)
{
    pthread_mutex_lock(&compiler->lock);
    for (int i = 0; i < COMPILER_HELPERS; i++) {
        struct helper_process *helper = &compiler->helpers[i];
        if (helper->is_taken)
            continue;
        if (clock_ns() - helper->used_at > idle_ms * NS_PER_MS)
            dismiss(helper);
        reap(helper, WNOHANG);
    }
    pthread_mutex_unlock(&compiler->lock);
}

int compiler_take_trouble(struct compiler *compiler, struct fault *fault)
{
    pthread_mutex_lock(&compiler->lock);
    int code = compiler->has_told_trouble ? 0 : compiler->trouble.code;
    if (code) {
        *fault = compiler->trouble;
        compiler->has_told_trouble = true;
    }
    pthread_mutex_unlock(&compiler->lock);
    return code;
}
