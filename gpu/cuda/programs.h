/* The persistent kernel that runs programs. programs.cu is compiled once for each precision. */
#ifndef GPU_CUDA_PROGRAMS_H
#define GPU_CUDA_PROGRAMS_H

#include <cuda_runtime_api.h>

#include "gpu/stages/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Loads the kernel now, which the driver would otherwise do during a client's job. Of the shared
 * memory that a block may have, it gives how much it will use for FFTs that fit there. */
cudaError_t cuda_load_programs_single(int most_shared_bytes, unsigned *work_bytes);
cudaError_t cuda_load_programs_double(int most_shared_bytes, unsigned *work_bytes);

cudaError_t cuda_run_programs_single(const struct programs *programs, unsigned work_bytes,
                                     cudaStream_t stream);
cudaError_t cuda_run_programs_double(const struct programs *programs, unsigned work_bytes,
                                     cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
