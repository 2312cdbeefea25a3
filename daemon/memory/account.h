/* Who holds what. Each connection has an account, under its user's, under the ledger's total. */
#ifndef DAEMON_MEMORY_ACCOUNT_H
#define DAEMON_MEMORY_ACCOUNT_H

#include "config/settings.h"
#include "daemon/memory/waitlist.h"
#include "gpu/engine.h"
#include "protocol/common/id_table.h"

/* Jobs and inline bytes come free by themselves, so requests wait for them. */
#define AWAITED_RESOURCES 2

/* The two levels that have limits. */
enum scope { SCOPE_USER, SCOPE_ALL, SCOPE_COUNT };

struct holdings {
    uint64_t used[RESOURCE_COUNT];
    uint64_t transient_device_bytes; /* of those used, the state of unfinished jobs */
    struct waitlist waitlists[AWAITED_RESOURCES];
};

struct account {
    struct ledger *ledger;
    struct account *user; /* NULL for a user's own */
    uint64_t user_id;
    struct holdings holdings;
    struct claim claims[AWAITED_RESOURCES][SCOPE_COUNT];
    uint64_t references;
    struct share *share;
};

struct ledger {
    const struct settings *settings;
    struct engine *engine;
    struct id_table users;
    struct holdings all;
    uint64_t tickets;
};

/* As the status names them. */
extern const char *const resource_names[RESOURCE_COUNT];

void ledger_init(struct ledger *ledger, const struct settings *settings, struct engine *engine);

/* Opens a connection's account, charged with that connection. After it is closed, an account lasts
 * until all that it was charged is refunded. */
int account_open(struct ledger *ledger, uint64_t user_id, struct account **result,
                 struct fault *fault);
void account_close(struct account *account);

/* A refusal names the setting. It is FAULT_TOO_LARGE for what could never fit, FAULT_BUSY for an
 * awaited resource, and FAULT_LIMIT otherwise. After FAULT_BUSY the connection keeps its place for
 * the next try. The ticket goes back with the amount. */
int account_admit(struct account *account, enum resource resource, uint64_t amount,
                  uint64_t *ticket, struct fault *fault);
void account_dismiss(struct account *account, enum resource resource, uint64_t amount,
                     uint64_t ticket);

/* The same, for a resource that is not awaited. */
int account_charge(struct account *account, enum resource resource, uint64_t amount,
                   struct fault *fault);
void account_refund(struct account *account, enum resource resource, uint64_t amount);

/* Charges one of the resource, and gives zeroed memory for what stands for it. NULL on failure,
 * with nothing charged. */
void *account_allocate(struct account *account, enum resource resource, size_t bytes,
                       struct fault *fault);

/* Whether so much more would leave half of each limit free, with nobody waiting for any. */
bool account_has_plenty(const struct account *account, enum resource resource, uint64_t amount);

/* Keeps the places of a connection that is still sending what was refused. */
void account_renew_claims(struct account *account);

/* A setting, with any "auto" worked out. */
uint64_t ledger_limit(const struct ledger *ledger, enum resource resource, enum scope scope);
/* The most that one user can hold. */
uint64_t ledger_user_limit(const struct ledger *ledger, enum resource resource);

#endif
