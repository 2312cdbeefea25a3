#include "daemon/memory/account.h"

#include <inttypes.h>
#include <stdlib.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

const char *const resource_names[RESOURCE_COUNT] = {
    [RESOURCE_CONNECTIONS] = "connections",   [RESOURCE_JOBS] = "jobs",
    [RESOURCE_BUFFERS] = "buffers",           [RESOURCE_PINNED_BYTES] = "pinned_bytes",
    [RESOURCE_INLINE_BYTES] = "inline_bytes", [RESOURCE_PLANS] = "plans",
    [RESOURCE_DEVICE_BYTES] = "device_bytes",
};

#define NOT_AWAITED (-1)

static int awaited_index(enum resource resource)
{
    return resource == RESOURCE_JOBS ? 0 : resource == RESOURCE_INLINE_BYTES ? 1 : NOT_AWAITED;
}

static void init_holdings(struct holdings *holdings)
{
    for (int i = 0; i < AWAITED_RESOURCES; i++)
        waitlist_init(&holdings->waitlists[i]);
}

static struct holdings *holdings_of(const struct account *account, enum scope scope)
{
    return scope == SCOPE_USER ? &account->user->holdings : &account->ledger->all;
}

uint64_t ledger_limit(const struct ledger *ledger, enum resource resource, enum scope scope)
{
    const struct settings *settings = ledger->settings;
    uint64_t limit = (scope == SCOPE_USER ? settings->user_limit : settings->limit)[resource];
    if (limit || resource != RESOURCE_DEVICE_BYTES)
        return limit;
    uint64_t for_all = settings->limit[resource];
    if (!for_all)
        for_all = engine_array_room(ledger->engine);
    return scope == SCOPE_USER ? for_all / 2 : for_all;
}

void ledger_init(struct ledger *ledger, const struct settings *settings, struct engine *engine)
{
    *ledger = (struct ledger){ .settings = settings, .engine = engine };
    init_holdings(&ledger->all);
}

static struct account *new_account(struct ledger *ledger, struct account *user, uint64_t user_id)
{
    struct account *account = calloc(1, sizeof *account);
    if (!account)
        return NULL;
    *account = (struct account){ .ledger = ledger, .user = user, .user_id = user_id };
    init_holdings(&account->holdings);
    account->share = share_create(ledger->engine, user ? user->share : NULL, user_id);
    if (account->share)
        return account;
    free(account);
    return NULL;
}

static void free_account(struct account *account)
{
    if (account)
        share_destroy(account->share);
    free(account);
}

static struct account *hold_user(struct ledger *ledger, uint64_t user_id)
{
    uint64_t *entry = id_table_find(&ledger->users, user_id);
    struct account *user =
        entry ? CONTAINER_OF(entry, struct account, user_id) : new_account(ledger, NULL, user_id);
    if (user && !entry && !id_table_add(&ledger->users, &user->user_id)) {
        free_account(user);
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
    free_account(user);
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
        free_account(account);
        release_user(user);
        return fault->code;
    }
    *result = account;
    return 0;
}

void account_close(struct account *account)
{
    for (int i = 0; i < AWAITED_RESOURCES; i++)
        for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
            waitlist_leave(&holdings_of(account, scope)->waitlists[i], &account->claims[i][scope]);
    account_refund(account, RESOURCE_CONNECTIONS, 1);
}

void account_renew_claims(struct account *account)
{
    for (int i = 0; i < AWAITED_RESOURCES; i++)
        for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
            claim_renew(&account->claims[i][scope]);
}

uint64_t ledger_user_limit(const struct ledger *ledger, enum resource resource)
{
    return smaller(ledger_limit(ledger, resource, SCOPE_USER),
                   ledger_limit(ledger, resource, SCOPE_ALL));
}

/* Nearly always there are none, and then the waitlist has nothing to do. */
static bool has_claims(const struct holdings *holdings, int index)
{
    return index != NOT_AWAITED && !TAILQ_EMPTY(&holdings->waitlists[index].claims);
}

static bool has_room(struct account *account, enum resource resource, uint64_t amount,
                     enum scope scope)
{
    struct holdings *holdings = holdings_of(account, scope);
    uint64_t used = holdings->used[resource],
             limit = ledger_limit(account->ledger, resource, scope);
    int index = awaited_index(resource);
    if (!has_claims(holdings, index))
        return amount <= excess(limit, used);
    return waitlist_has_room(&holdings->waitlists[index], &account->claims[index][scope], amount,
                             used, limit);
}

bool account_has_plenty(const struct account *account, enum resource resource, uint64_t amount)
{
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        const struct holdings *holdings = holdings_of(account, scope);
        if (has_claims(holdings, awaited_index(resource)) ||
            holdings->used[resource] + amount > ledger_limit(account->ledger, resource, scope) / 2)
            return false;
    }
    return true;
}

static int refuse(struct account *account, enum resource resource, uint64_t amount,
                  enum scope scope, struct fault *fault)
{
    struct ledger *ledger = account->ledger;
    uint64_t least_limit = ledger_user_limit(ledger, resource);
    int index = awaited_index(resource), code = FAULT_LIMIT;
    if (amount > least_limit) {
        code = FAULT_TOO_LARGE;
        scope = ledger_limit(ledger, resource, SCOPE_USER) == least_limit ? SCOPE_USER : SCOPE_ALL;
    } else if (index != NOT_AWAITED) {
        code = FAULT_BUSY;
        struct claim *claims = account->claims[index];
        waitlist_refused(&holdings_of(account, scope)->waitlists[index], &claims[scope], amount);
        /* It keeps its place among its user's while it waits for others, but not the reverse: two
         * of one user's connections could then each wait for the other. */
        if (scope == SCOPE_USER)
            waitlist_leave(&ledger->all.waitlists[index], &claims[SCOPE_ALL]);
        else if (claims[SCOPE_USER].amount)
            waitlist_refused(&account->user->holdings.waitlists[index], &claims[SCOPE_USER],
                             amount);
    }
    uint64_t used = holdings_of(account, scope)->used[resource];
    uint64_t limit = ledger_limit(ledger, resource, scope);
    return fault_set(
        fault, code, "%s is %" PRIu64 ", with %" PRIu64 " in use and %" PRIu64 " more asked for%s",
        settings_limit_key(resource, scope == SCOPE_USER), limit, used, amount,
        amount <= excess(limit, used) ? "; an earlier request waits for the rest" : "");
}

int account_admit(struct account *account, enum resource resource, uint64_t amount,
                  uint64_t *ticket, struct fault *fault)
{
    int index = awaited_index(resource);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        if (!has_room(account, resource, amount, scope))
            return refuse(account, resource, amount, scope, fault);
    *ticket = ++account->ledger->tickets;
    account->holdings.used[resource] += amount;
    account->references++;
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        struct holdings *holdings = holdings_of(account, scope);
        holdings->used[resource] += amount;
        if (has_claims(holdings, index))
            waitlist_admitted(&holdings->waitlists[index], &account->claims[index][scope], amount,
                              *ticket);
    }
    return 0;
}

void account_dismiss(struct account *account, enum resource resource, uint64_t amount,
                     uint64_t ticket)
{
    int index = awaited_index(resource);
    account->holdings.used[resource] -= amount;
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        struct holdings *holdings = holdings_of(account, scope);
        holdings->used[resource] -= amount;
        if (has_claims(holdings, index))
            waitlist_refunded(&holdings->waitlists[index], amount, ticket);
    }
    if (--account->references > 0)
        return;
    release_user(account->user);
    free_account(account);
}

int account_charge(struct account *account, enum resource resource, uint64_t amount,
                   struct fault *fault)
{
    uint64_t ticket;
    return account_admit(account, resource, amount, &ticket, fault);
}

void account_refund(struct account *account, enum resource resource, uint64_t amount)
{
    account_dismiss(account, resource, amount, 0);
}

void *account_allocate(struct account *account, enum resource resource, size_t bytes,
                       struct fault *fault)
{
    void *memory = calloc(1, bytes);
    if (memory ? account_charge(account, resource, 1, fault) : fault_no_memory(fault)) {
        free(memory);
        return NULL;
    }
    return memory;
}
