/* A request as the pool sees it: the handles that it holds, when it is sent again, and who gets it
 * in the end. After any call here but the first, a request that nobody owns may be gone. */
#ifndef CLIENT_LIBRARY_POOL_DISPATCH_H
#define CLIENT_LIBRARY_POOL_DISPATCH_H

#include "client/library/pool/handle.h"

struct pool;

/* Takes a reference, which is dropped when the request finishes or is destroyed. */
void dispatch_hold(struct request *request, enum request_hold role, struct handle *handle);

/* Gives the fault of the first handle that it holds and that has failed. */
int dispatch_check_held(const struct request *request, struct fault *fault);

void dispatch_set_owner(struct request *request, enum request_owner owner);

/* For a new request, or one that no daemon has any more. It ends at once if the connection is
 * closed for good, or if it is not sequenced and a handle that it holds has failed. It is parked
 * while another request is making a handle that it needs. */
void dispatch_queue(struct request *request);
/* The same for a step that makes the connection ready. Nobody owns it. */
void dispatch_queue_setup(struct request *request, request_hook *on_finish);

/* Every connection's `on_done`. */
request_hook dispatch_done;

/* Ends a request that the daemon does not have, with the fault that it holds. */
void dispatch_end(struct request *request);
/* Gives one that has ended to its owner. dispatch_end() does this unless the kind has an `end`. */
void dispatch_finish(struct request *request);

/* For one that has finished or was never queued. */
void dispatch_destroy(struct request *request);

/* For when a handle is no longer pending. */
void dispatch_unpark(struct pool *pool);

/* Ends the queued requests that hold a handle with a fault. */
void dispatch_fail_holders(struct pool *pool);

#endif
