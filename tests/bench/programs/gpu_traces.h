/* Evidence of whether this process uses a GPU itself. */
#ifndef BENCH_GPU_TRACES_H
#define BENCH_GPU_TRACES_H

/* Counts the descriptors and mappings of NVIDIA devices and CUDA libraries. A process with none
 * holds no GPU memory. Ends the program if /proc cannot be read. */
unsigned gpu_traces_count(void);

#endif
