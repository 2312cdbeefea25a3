#include "daemon/session/latency.h"

#include <stdbool.h>
#include <string.h>

#include "protocol/common/sizes.h"

#define STEPS (1U << LATENCY_STEP_BITS)

static unsigned bin_of(uint64_t ns)
{
    unsigned shift = 63 - LATENCY_STEP_BITS - (unsigned)__builtin_clzll(ns | STEPS);
    return (unsigned)smaller(shift * STEPS + (ns >> shift), LATENCY_BINS - 1);
}

static uint64_t middle_of(unsigned bin)
{
    unsigned shift = bin < STEPS ? 0 : bin / STEPS - 1;
    return ((uint64_t)(bin - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

/* Periods turn over on use, so that an idle daemon needs no timer. */
static void catch_up(struct latency *latency, uint64_t now)
{
    if (now < latency->period_end)
        return;
    bool is_next = now < latency->period_end + LATENCY_PERIOD_NS;
    memcpy(latency->at_last_period, is_next ? latency->at_this_period : latency->all.bins,
           sizeof latency->all.bins);
    memcpy(latency->at_this_period, latency->all.bins, sizeof latency->all.bins);
    latency->period_end = round_up(now + 1, LATENCY_PERIOD_NS);
}

void durations_add(struct durations *durations, uint64_t ns)
{
    durations->bins[bin_of(ns)]++;
    durations->count++;
    durations->sum_ns += ns;
}

void latency_add(struct latency *latency, uint64_t now, uint64_t ns)
{
    catch_up(latency, now);
    durations_add(&latency->all, ns);
}

void latency_add_all(struct latency *latency, uint64_t now, const struct durations *durations)
{
    catch_up(latency, now);
    for (unsigned bin = 0; bin < LATENCY_BINS; bin++)
        latency->all.bins[bin] += durations->bins[bin];
    latency->all.count += durations->count;
    latency->all.sum_ns += durations->sum_ns;
}

static uint64_t recent_in(const struct latency *latency, unsigned bin)
{
    return latency->all.bins[bin] - latency->at_last_period[bin];
}

static uint64_t percentile(const struct latency *latency, uint64_t count, unsigned percent)
{
    uint64_t rank = divide_up(count * percent, 100);
    unsigned bin = 0;
    for (uint64_t seen = recent_in(latency, 0); seen < rank;)
        seen += recent_in(latency, ++bin);
    return middle_of(bin);
}

struct latency_summary latency_recent(struct latency *latency, uint64_t now)
{
    catch_up(latency, now);
    uint64_t count = 0;
    for (unsigned bin = 0; bin < LATENCY_BINS; bin++)
        count += recent_in(latency, bin);
    return (struct latency_summary){ count, percentile(latency, count, 50),
                                     percentile(latency, count, 90), percentile(latency, count, 99),
                                     percentile(latency, count, 100) };
}

uint64_t latency_count_below(const struct latency *latency, uint64_t ns)
{
    uint64_t count = 0;
    for (unsigned bin = bin_of(ns); bin-- > 0;)
        count += latency->all.bins[bin];
    return count;
}
