#ifndef GPU_CUDA_DRILL_H
#define GPU_CUDA_DRILL_H

#include <cuda_runtime_api.h>

#include "gpu/stages/drill.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cuda_drill(const struct drill *drill, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
