#include "client/fftctl/bench/latency.h"

#include <math.h>

void latency_add(struct latency *latency, double seconds)
{
    double bin = log2(fmax(seconds * 1e9, 1)) * LATENCY_BINS_PER_OCTAVE;
    latency->bins[(int)fmin(bin, LATENCY_BINS - 1)]++;
    latency->count++;
}

double latency_percentile(const struct latency *latency, double share)
{
    int bin = 0;
    for (uint64_t seen = latency->bins[0]; (double)seen < share * (double)latency->count;)
        seen += latency->bins[++bin];
    return exp2((bin + 0.5) / LATENCY_BINS_PER_OCTAVE) / 1e9;
}
