/* The stages' kernels. stages.cu is compiled once for each precision. */
#ifndef GPU_CUDA_STAGES_H
#define GPU_CUDA_STAGES_H

#include <cuda_runtime_api.h>

#include "gpu/stages/stage.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Loads the kernels now, which the driver would otherwise do during a client's job. */
cudaError_t cuda_load_stages_single(void);
cudaError_t cuda_load_stages_double(void);

cudaError_t cuda_stage_single(const struct stage *stage, cudaStream_t stream);
cudaError_t cuda_stage_double(const struct stage *stage, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
