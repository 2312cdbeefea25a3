#ifndef GPU_CUDA_BANDWIDTH_H
#define GPU_CUDA_BANDWIDTH_H

#include <cuda_runtime_api.h>

#include "gpu/stages/bandwidth.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cuda_bandwidth_test(const struct bandwidth_test *test, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
