#ifndef GPU_CUDA_MOVE_H
#define GPU_CUDA_MOVE_H

#include <cuda_runtime_api.h>

#include "gpu/stages/move.h"
#include "gpu/stages/strided.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cuda_load_move(void);
cudaError_t cuda_move(const struct moves *moves, cudaStream_t stream);
cudaError_t cuda_gather(const struct gather *gather, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
