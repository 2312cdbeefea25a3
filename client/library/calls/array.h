/* A filter, window or tuning that the daemon keeps, with a copy from which to restore it. */
#ifndef CLIENT_LIBRARY_CALLS_ARRAY_H
#define CLIENT_LIBRARY_CALLS_ARRAY_H

#include "client/library/calls/client.h"
#include "protocol/spec.h"

#define ARRAY_MAX_RANK (SPEC_MAX_AXES + 1)

/* Only the handle changes after it is made, so the rest needs no lock. */
struct fftd_array {
    struct handle handle;
    fftd_client *client;
    uint32_t dtype, rank;
    uint64_t shape[ARRAY_MAX_RANK];
    uint64_t bytes;
    char samples[];
};

/* Those that a spec names. Any may be NULL. */
struct arrays {
    fftd_array *of[RESIDENT_ROLES];
};

/* Checks the type and shape that a caller gave any kind of array. It needs no lock. */
int array_measure(uint32_t dtype, uint32_t rank, uint32_t most_rank, const uint64_t *shape,
                  uint64_t *bytes);

/* The member of the public structs that gives an array in this role. */
const char *array_field(enum resident_role role);

/* Refuses an array of another client. It needs no lock. */
int arrays_check(struct arrays arrays, const fftd_client *client);

/* Makes them the uses of a handle that is yet to be created. */
void arrays_keep_alive(struct arrays arrays, struct handle *user);

void arrays_hold(struct arrays arrays, struct request *request);

/* Each names the arrays that a request holds. The second follows the entry's other flags. */
void arrays_write(const struct request *request, struct writer *writer);
void arrays_write_entry(const struct request *request, struct ring_entry *entry);

#endif
