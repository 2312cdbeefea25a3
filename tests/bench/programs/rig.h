/* Runs the product's own stages alone, on a backend's first device. Failures end the program. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include "gpu/chain/chain.h"
#include "gpu/probe/stopwatch.h"
#include "protocol/spec.h"

#define RIG_MOST_ARRAYS 8

struct rig {
    struct spec spec;
    struct chain chain;
    struct part whole;
    struct stopwatch watch;
    void *arrays[RIG_MOST_ARRAYS];
    unsigned array_count;
};

void rig_open(struct rig *rig, const char *module, const char *spec_text);
void rig_close(struct rig *rig);

/* Device memory that lasts until rig_close(), with a copy of `contents` unless that is NULL. */
void *rig_array(struct rig *rig, const void *contents, uint64_t bytes);
void rig_download(struct rig *rig, void *host, const void *device, uint64_t bytes);

/* Both return median seconds. A stage has its source and target set, and is sliced here. */
double rig_time_stage(struct rig *rig, struct stage stage);
double rig_time_copy(struct rig *rig, const void *source, uint64_t bytes);

#endif
