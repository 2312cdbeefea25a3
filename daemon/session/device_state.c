#include "daemon/session/device_state.h"

#include "protocol/common/sizes.h"

/* Whether it will fit once the jobs that have device state have ended. */
static bool fits_later(const struct account *account, uint64_t bytes)
{
    const struct ledger *ledger = account->ledger;
    const struct holdings *holdings[SCOPE_COUNT] = { &account->user->holdings, &ledger->all };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        uint64_t lasting =
            holdings[scope]->used[RESOURCE_DEVICE_BYTES] - holdings[scope]->transient_device_bytes;
        if (bytes > excess(ledger_limit(ledger, RESOURCE_DEVICE_BYTES, scope), lasting))
            return false;
    }
    return ledger->all.transient_device_bytes > 0;
}

static int refuse(const struct account *account, bool is_transient, uint64_t bytes,
                  struct fault *fault)
{
    bool may_wait = is_transient && fault->code == FAULT_LIMIT && fits_later(account, bytes);
    return fault_set(fault, may_wait ? FAULT_BUSY : fault->code,
                     "spec: keeps its state on the device: %s", fault->message);
}

int device_state_open(struct device_state *state, struct session *session, enum state_owner owner,
                      uint64_t bytes, struct fault *fault)
{
    if (bytes == 0)
        return 0;
    struct account *account = session->account;
    struct engine *engine = session->service->engine;
    uint64_t charge = device_memory_bytes_for(bytes);
    bool is_transient = owner != STATE_OF_STREAM;
    unsigned worker =
        owner == STATE_OF_ORDERED_JOB ? session->ordering.worker : engine_roomiest_worker(engine);
    if (account_charge(account, RESOURCE_DEVICE_BYTES, charge, fault))
        return refuse(account, is_transient, charge, fault);
    struct device_memory *memory = device_memory_create(engine, worker, bytes, fault);
    if (!memory) {
        account_refund(account, RESOURCE_DEVICE_BYTES, charge);
        return refuse(account, is_transient, charge, fault);
    }
    *state = (struct device_state){ .memory = memory,
                                    .account = account,
                                    .charged_bytes = charge,
                                    .worker = worker,
                                    .is_transient = is_transient };
    if (is_transient) {
        account->user->holdings.transient_device_bytes += charge;
        account->ledger->all.transient_device_bytes += charge;
    }
    return 0;
}

void device_state_lend(const struct device_state *state, struct job_order *order)
{
    if (!state->memory)
        return;
    order->operands.device_state = state->memory;
    order->is_bound = true;
    order->worker = state->worker;
}

void device_state_release(struct device_state *state)
{
    struct account *account = state->account;
    if (!state->memory)
        return;
    device_memory_destroy(account->ledger->engine, state->memory);
    if (state->is_transient) {
        account->user->holdings.transient_device_bytes -= state->charged_bytes;
        account->ledger->all.transient_device_bytes -= state->charged_bytes;
    }
    account_refund(account, RESOURCE_DEVICE_BYTES, state->charged_bytes);
    *state = (struct device_state){ 0 };
}
