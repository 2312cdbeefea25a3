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
    memcpy(latency->at_last_period, is_next ? latency->at_this_period : latency->bins,
           sizeof latency->bins);
    memcpy(latency->at_this_period, latency->bins, sizeof latency->bins);
    latency->period_end = round_up(now + 1, LATENCY_PERIOD_NS);
}

void latency_add(struct latency *latency, uint64_t now, uint64_t ns)
{
    catch_up(latency, now);
    latency->bins[bin_of(ns)]++;
    latency->count++;
    latency->sum_ns += ns;
}

static uint64_t recent_in(const struct latency *latency, unsigned bin)
{
    return latency->bins[bin] - latency->at_last_period[bin];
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
        count += latency->bins[bin];
    return count;
}
