/* Something that the daemon keeps for a client: a plan, buffer, array, device array or stream. It
 * lives while its maker, another handle or an unfinished request refers to it, since a job that was
 * refused as busy needs it again. A new connection gets each but a device array back, under its old
 * number, by its kind's `create` request. */
#ifndef CLIENT_LIBRARY_POOL_HANDLE_H
#define CLIENT_LIBRARY_POOL_HANDLE_H

#include "client/library/connection/request.h"

struct member;
struct pool;

struct handle_kind {
    struct request_kind create; /* its request holds the handle as HELD_SUBJECT */
    bool is_home_only;          /* it is not copied to the other connections */
    bool is_dispensable;        /* it is not restored after a loss */
    bool is_on_device;          /* its home is pool_first_open(), and it is lost with that */
    bool is_pinned;             /* it counts against the quotas of shared memory */
    bool wants_ring;            /* its jobs can take the ring */
    void (*destroy)(struct handle *handle);
    request_hook *prepare;    /* optional: completes each `create` request */
    request_hook *on_present; /* optional: follows the success of one */
};

#define HANDLE_MAX_USES RESIDENT_ROLES

enum handle_state {
    HANDLE_NEW,     /* or not meant for this connection */
    HANDLE_PRESENT, /* in the daemon of this connection */
    HANDLE_MISSING, /* to be restored */
    HANDLE_LOST,    /* could not be restored, so requests that hold it fail */
};

/* How it stands on one connection. */
struct handle_copy {
    enum handle_state state;
    unsigned losses;              /* connections in a row that ended while it was being restored */
    struct request *free_request; /* the "free", made early so that releasing cannot fail */
};

struct handle {
    uint64_t number;
    const struct handle_kind *kind;
    struct pool *pool;
    struct connection *home;    /* that made it */
    struct handle_copy *copies; /* for each connection */
    TAILQ_ENTRY(handle) link;
    uint64_t references;
    struct handle *uses[HANDLE_MAX_USES]; /* those that it keeps alive, or NULL */
    int descriptor;                       /* owned; -1 for none */
    bool is_pending;    /* its maker has not waited for the daemon, so requests that hold it do */
    struct fault fault; /* why requests that hold it fail: it is lost, refused or a broken stream */
};

/* Takes a handle whose kind, descriptor and uses are set. No daemon has it yet. The caller then has
 * one reference; after a failure the handle is destroyed. */
int handle_register(struct pool *pool, struct handle *handle);

/* Due before any daemon gets it: makes each copy's `free_request`. */
int handle_reserve_frees(struct handle *handle);

struct handle_copy *handle_copy_at(struct handle *handle, const struct member *member);

/* Whether this connection's daemon has it now. */
bool handle_is_present(const struct handle *handle, struct connection *connection);

/* Drops a reference. The last one frees the handle here and in the daemons. */
void handle_release(struct handle *handle);

/* The `destroy` of a kind that owns nothing else. */
void handle_free_memory(struct handle *handle);

/* Frees it here only, whoever refers to it. */
void handle_destroy(struct handle *handle);

/* The member's daemon has none of them any more. */
void handles_forget(struct member *member, const struct fault *cause);

/* Sets what any use of a device array gives once its connection has ended for this cause. */
void handle_describe_loss(struct fault *fault, const struct fault *cause);

#endif
