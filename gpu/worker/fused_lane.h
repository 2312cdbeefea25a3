/* The lane for programs. Each job gets a mailbox of the persistent kernel, and jobs end in any
 * order, with no call to the driver.
 *
 *     OFF --- a program is posted --> OPEN --- idle, old or too narrow --> CLOSING
 *      ^------------------------------- its blocks have ended -------------------'
 *
 * The kernel holds up every call that waits for the whole device, and takes turns from other
 * processes. So it has only as many blocks as were needed lately, and is launched anew every
 * millisecond. A program that is posted meanwhile waits for the next. So does one that may use
 * memory which is newer than the kernel, since compute-sanitizer counts that as out of bounds. */
#ifndef GPU_WORKER_FUSED_LANE_H
#define GPU_WORKER_FUSED_LANE_H

#include "gpu/plans/plan_cache.h"
#include "gpu/worker/fuse.h"
#include "gpu/worker/lane.h"
#include "gpu/worker/sources.h"

#define FUSED_MOST_JOBS 64

/* A job in a mailbox. */
struct posting {
    TAILQ_ENTRY(posting) link;
    struct chunk chunk;
    struct plan *plan;          /* with its named window; or NULL */
    struct fetched_job fetched; /* if the job has a source */
    uint64_t posted_at;
    uint64_t words[DOORBELL_JOB_WORDS]; /* a source's job has other operands by the next posting */
    bool is_double;
    /* What the mailbox's program was made for. It stays when the job has gone. */
    uint32_t commands; /* 0 if it serves no other job */
    const void *window;
    struct spec spec;
};

enum kernel_state { KERNEL_OFF, KERNEL_OPEN, KERNEL_CLOSING };

struct persistent_kernel {
    enum kernel_state state;
    struct device_event *end;
    unsigned blocks;
    uint64_t busy, used; /* a bit for each mailbox: now, and at any time since the launch */
    uint64_t deferred;   /* of the busy ones, those whose doorbells wait for the next launch */
    uint64_t mappings;   /* the backend's count at the launch */
    uint64_t launched_at, busy_at;
};

struct fused_lane {
    /* Set by the caller. */
    const struct target *target;
    struct scheduler *scheduler;
    struct plan_cache *plans;
    struct sources *sources;
    const _Atomic int *worker;

    unsigned count; /* of mailboxes; 0 if nothing can be fused */
    struct mailbox *mailboxes;
    char *memory;
    struct posting postings[FUSED_MOST_JOBS];
    TAILQ_HEAD(, posting) running;       /* oldest first */
    struct persistent_kernel kernels[2]; /* for single precision, then double */
    struct lane_wait wait;
    _Atomic uint64_t jobs; /* that succeeded */
};

/* Takes at most `room` bytes of the device. Close it after a failure too. */
int fused_lane_open(struct fused_lane *lane, uint64_t room, struct fault *fault);
void fused_lane_close(struct fused_lane *lane);

static inline uint64_t fused_lane_bytes(const struct fused_lane *lane)
{
    return lane->count * PROGRAM_BYTES;
}

/* These post waiting jobs, and end those that have run. Each returns whether there were any. */
bool fused_lane_fill(struct fused_lane *lane);
bool fused_lane_retire(struct fused_lane *lane);

/* Launches and closes the kernels. It fails only if the device is lost. Sets `*progress` if it ends
 * jobs, whose mailboxes others may be waiting for. */
int fused_lane_tend(struct fused_lane *lane, bool *progress, struct fault *loss);

/* Whether it can do without those three calls until a job comes. */
bool fused_lane_is_idle(const struct fused_lane *lane);

#endif
