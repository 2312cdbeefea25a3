#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "gpu/module.h"
#include "gpu/plans/compiler.h"
#include "gpu/plans/compiler_wire.h"

struct helper {
    const struct backend *backend;
    bool has_started;
    struct device *device;
    uint64_t device_index;
};

static int open_device(struct helper *helper, uint64_t index, struct fault *fault)
{
    struct device_info info;
    unsigned count;
    if (helper->device && helper->device_index == index)
        return 0;
    if (helper->device)
        helper->backend->close(helper->device);
    helper->device = NULL;
    if (!helper->has_started && (module_load(HELPER_MODULE_PATH, &helper->backend, fault) ||
                                 helper->backend->start(1, &count, fault)))
        return fault->code;
    helper->has_started = true;
    helper->device_index = index;
    return helper->backend->open((unsigned)index, &helper->device, &info, fault);
}

static bool answer(const struct fault *fault)
{
    return send(HELPER_SOCKET, fault, sizeof *fault, MSG_NOSIGNAL) > 0 && !fault->code;
}

int compiler_serve(void)
{
    struct helper helper = { 0 };
    struct compiler_order order;
    prctl(PR_SET_NAME, COMPILER_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* These may go to the whole group, and the daemon decides when the helper's work is over. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    while (recv(HELPER_SOCKET, &order, sizeof order, 0) == sizeof order) {
        struct fault fault = { 0 };
        struct device_fft *fft;
        uint64_t work_bytes;
        open_device(&helper, order.device_index, &fault);
        if (!answer(&fault))
            break;
        if (!helper.backend->fft_create(helper.device, &order.key, &fft, &work_bytes, &fault))
            helper.backend->fft_destroy(helper.device, fft);
        if (!answer(&fault))
            break;
    }
    /* It holds nothing that the system does not take back. */
    _Exit(EXIT_SUCCESS);
}
