/* The host's share of a backend: memory, copies and stages. Each returns when it is done. */
#ifndef GPU_CPU_COMPUTE_H
#define GPU_CPU_COMPUTE_H

#include "gpu/backend.h"

int cpu_start(unsigned threads, struct fault *fault);
void cpu_stop(void);

/* Release it with free(). */
int cpu_allocate(uint64_t bytes, void **memory, struct fault *fault);

void cpu_copy(const struct device_copy *copy);
void cpu_move(const struct moves *moves);
void cpu_stage(const struct stage *stage);
void cpu_gather(const struct gather *gather);
void cpu_evaluate(const struct evaluation *evaluation);
void cpu_bandwidth_test(const struct bandwidth_test *test);

/* From stages.c and evaluate.c, which are compiled twice. */
void cpu_stage_single(const struct stage *stage);
void cpu_stage_double(const struct stage *stage);
void cpu_evaluate_single(const struct evaluation *evaluation);
void cpu_evaluate_double(const struct evaluation *evaluation);

#endif
