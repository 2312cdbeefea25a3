#include "daemon/memory/account.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/queue/scheduler.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

const char *const resource_names[RESOURCE_COUNT] = {
    [RESOURCE_CONNECTIONS] = "connections",   [RESOURCE_JOBS] = "jobs",
    [RESOURCE_BUFFERS] = "buffers",           [RESOURCE_PINNED_BYTES] = "pinned_bytes",
    [RESOURCE_INLINE_BYTES] = "inline_bytes", [RESOURCE_PLANS] = "plans",
};

static struct account *new_account(struct ledger *ledger, struct account *user, uint64_t user_id)
{
    struct account *account = calloc(1, sizeof *account);
    if (!account)
        return NULL;
    *account = (struct account){ .ledger = ledger, .user = user, .user_id = user_id };
    share_init(&account->share, user ? &user->share : ledger->root);
    return account;
}

static struct account *hold_user(struct ledger *ledger, uint64_t user_id)
{
    uint64_t *entry = id_table_find(&ledger->users, user_id);
    struct account *user =
        entry ? CONTAINER_OF(entry, struct account, user_id) : new_account(ledger, NULL, user_id);
    if (user && !entry && !id_table_add(&ledger->users, &user->user_id)) {
        free(user);
        return NULL;
    }
    if (user)
        user->references++;
    return user;
}

static void release_user(struct account *user)
{
    if (--user->references > 0)
        return;
    id_table_remove(&user->ledger->users, &user->user_id);
    free(user);
}

int account_open(struct ledger *ledger, uint64_t user_id, struct account **result,
                 struct fault *fault)
{
    *result = NULL;
    struct account *user = hold_user(ledger, user_id);
    if (!user)
        return fault_no_memory(fault);
    struct account *account = new_account(ledger, user, user_id);
    if (account ? account_charge(account, RESOURCE_CONNECTIONS, 1, fault)
                : fault_no_memory(fault)) {
        free(account);
        release_user(user);
        return fault->code;
    }
    *result = account;
    return 0;
}

uint64_t ledger_user_limit(const struct ledger *ledger, enum resource resource)
{
    return smaller(ledger->settings->limit[resource], ledger->settings->user_limit[resource]);
}

static int refuse(const struct account *account, enum resource resource, uint64_t amount,
                  struct fault *fault)
{
    const struct settings *settings = account->ledger->settings;
    uint64_t own_limit = settings->user_limit[resource], limit = settings->limit[resource];
    bool never_fits = amount > smaller(own_limit, limit);
    bool per_user =
        never_fits ? own_limit <= limit : amount > excess(own_limit, account->user->used[resource]);
    bool passes = resource == RESOURCE_JOBS || resource == RESOURCE_INLINE_BYTES;
    int code = passes ? FAULT_BUSY : FAULT_LIMIT;
    return fault_set(fault, never_fits ? FAULT_TOO_LARGE : code,
                     "%s is %" PRIu64 ", with %" PRIu64 " in use and %" PRIu64 " more asked for",
                     settings_limit_key(resource, per_user), per_user ? own_limit : limit,
                     (per_user ? account->user->used : account->ledger->used)[resource], amount);
}

int account_charge(struct account *account, enum resource resource, uint64_t amount,
                   struct fault *fault)
{
    struct ledger *ledger = account->ledger;
    if (amount > excess(ledger->settings->user_limit[resource], account->user->used[resource]) ||
        amount > excess(ledger->settings->limit[resource], ledger->used[resource]))
        return refuse(account, resource, amount, fault);
    account->used[resource] += amount;
    account->user->used[resource] += amount;
    ledger->used[resource] += amount;
    account->references++;
    return 0;
}

void account_refund(struct account *account, enum resource resource, uint64_t amount)
{
    account->used[resource] -= amount;
    account->user->used[resource] -= amount;
    account->ledger->used[resource] -= amount;
    if (--account->references > 0)
        return;
    release_user(account->user);
    free(account);
}
