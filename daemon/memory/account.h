/* Who holds what. Each connection has an account, under its user's, under the ledger's total. */
#ifndef DAEMON_MEMORY_ACCOUNT_H
#define DAEMON_MEMORY_ACCOUNT_H

#include "config/settings.h"
#include "gpu/queue/job.h"
#include "protocol/common/id_table.h"

struct account {
    struct ledger *ledger;
    struct account *user; /* NULL for a user's own */
    uint64_t user_id;
    uint64_t used[RESOURCE_COUNT];
    uint64_t references;
    struct share share;
};

struct ledger {
    const struct settings *settings;
    struct share *root;
    struct id_table users;
    uint64_t used[RESOURCE_COUNT];
};

/* As the status names them. */
extern const char *const resource_names[RESOURCE_COUNT];

/* Opens a connection's account, charged with that connection. An account lasts until all that it
 * was charged is refunded. */
int account_open(struct ledger *ledger, uint64_t user_id, struct account **result,
                 struct fault *fault);

/* A refusal names the setting. It is FAULT_BUSY for what ends by itself, FAULT_TOO_LARGE for what
 * could never fit, and FAULT_LIMIT otherwise. */
int account_charge(struct account *account, enum resource resource, uint64_t amount,
                   struct fault *fault);
void account_refund(struct account *account, enum resource resource, uint64_t amount);

/* The most that one user can hold. */
uint64_t ledger_user_limit(const struct ledger *ledger, enum resource resource);

#endif
