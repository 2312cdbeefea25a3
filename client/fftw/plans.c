#include "client/fftw/plans.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "client/fftw/settings.h"

#define BUCKET_BITS 12

/* An entry never leaves its bucket, and is reused there. So readers can walk a bucket while
 * another thread adds or removes a plan. */
struct entry {
    const void *_Atomic plan; /* NULL: free */
    struct entry *next;
    struct planned planned;
};

static struct entry *_Atomic buckets[1 << BUCKET_BITS];

static struct entry *_Atomic *bucket_of(const void *plan)
{
    return &buckets[(uintptr_t)plan * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static struct entry *find(const void *plan)
{
    struct entry *entry = plan ? *bucket_of(plan) : NULL;
    while (entry && entry->plan != plan)
        entry = entry->next;
    return entry;
}

/* Nobody looks the plan up before its planner returns, so the entry can be filled afterwards. */
static struct entry *claim(const void *plan)
{
    struct entry *_Atomic *bucket = bucket_of(plan);
    for (struct entry *entry = *bucket; entry; entry = entry->next) {
        const void *none = NULL;
        if (atomic_compare_exchange_strong(&entry->plan, &none, plan))
            return entry;
    }
    struct entry *entry = malloc(sizeof *entry);
    if (entry) {
        atomic_init(&entry->plan, plan);
        do
            entry->next = *bucket;
        while (!atomic_compare_exchange_weak(bucket, &entry->next, entry));
    }
    return entry;
}

/* Only the report needs to hear of calls that cannot leave. */
static bool is_worth_an_entry(const struct job *job)
{
    const struct offload_settings *settings = settings_get();
    return settings->report || settings->mode == OFFLOAD_ALWAYS ||
           (settings->mode == OFFLOAD_AUTO &&
            job->input.bytes + job->output.bytes >= OFFLOAD_SMALL_BYTES);
}

void *plans_add(void *plan, const struct problem *problem)
{
    /* An FFTW whose planners call each other has come here with this plan already. */
    plans_remove(plan);
    struct planned planned = { .input = problem->arguments.input,
                               .output = problem->arguments.output };
    if (plan && problem_lower(problem, &planned.job) && is_worth_an_entry(&planned.job)) {
        struct entry *entry = claim(plan);
        if (entry)
            entry->planned = planned;
    }
    return plan;
}

void plans_remove(const void *plan)
{
    struct entry *entry = find(plan);
    if (entry)
        entry->plan = NULL;
}

const struct planned *plans_find(const void *plan)
{
    const struct entry *entry = find(plan);
    return entry ? &entry->planned : NULL;
}
