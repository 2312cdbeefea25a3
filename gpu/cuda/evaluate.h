#ifndef GPU_CUDA_EVALUATE_H
#define GPU_CUDA_EVALUATE_H

#include <cuda_runtime_api.h>

#include "gpu/stages/evaluation.h"

#ifdef __cplusplus
extern "C" {
#endif

/* From evaluate.cu, which is compiled twice. */
cudaError_t cuda_load_evaluate_single(void);
cudaError_t cuda_load_evaluate_double(void);
cudaError_t cuda_evaluate_single(const struct evaluation *evaluation, cudaStream_t stream);
cudaError_t cuda_evaluate_double(const struct evaluation *evaluation, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
