/* Ends the program if a call of CUDA's runtime fails. */
#ifndef BENCH_CUDA_REQUIRE_H
#define BENCH_CUDA_REQUIRE_H

#include <cuda_runtime_api.h>

#include "tests/bench/programs/program.h"

#define CUDA_REQUIRE(call) cuda_require(call, #call)

static inline void cuda_require(cudaError_t result, const char *call)
{
    if (result != cudaSuccess)
        program_fail("%s: %s", call, cudaGetErrorString(result));
}

#endif
