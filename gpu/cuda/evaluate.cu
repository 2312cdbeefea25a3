/* The kernels around an expression's machine. */
#include <math.h>
#include <string.h>

#include "gpu/cuda/evaluate.h"

#define VECTOR_WIDTH 4

/* The two precisions give the same names different types. */
namespace
{
#include "gpu/stages/evaluate_reduced.h"

constexpr unsigned BLOCK_THREADS = 256, WARP_THREADS = 32;
/* A thread waits for each array in turn, so it takes many to keep the memory busy. */
constexpr unsigned LEAST_BLOCKS = STAGE_DOUBLE ? 3 : 4;
constexpr uint64_t BUSY_THREADS = 1 << 17;

struct team {
    uint64_t number;
    uint32_t lane;
};

__device__ team team_of(uint32_t lanes)
{
    uint64_t thread = (uint64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    return { thread >> (__ffs((int)lanes) - 1), threadIdx.x & (lanes - 1) };
}

/* For every thread of a warp, even one that has no work. */
__device__ partial merge_lanes(const evaluation *pass, partial own, uint32_t lanes)
{
    for (uint32_t distance = lanes / 2; distance > 0; distance /= 2)
        own = reduced_merge(pass, own,
                            partial_of(__shfl_xor_sync(~0U, own.first, (int)distance),
                                       __shfl_xor_sync(~0U, own.second, (int)distance)));
    return own;
}

template <bool has_complex>
__global__ void __launch_bounds__(BLOCK_THREADS, LEAST_BLOCKS)
    tiles_kernel(const __grid_constant__ evaluation pass)
{
    team own = team_of(pass.lanes);
    if (own.number < pass.units)
        evaluate_tile(&pass, own.number, own.lane, has_complex);
}

template <bool has_complex>
__global__ void __launch_bounds__(BLOCK_THREADS, LEAST_BLOCKS - 1)
    slices_kernel(const __grid_constant__ evaluation pass)
{
    team own = team_of(pass.lanes);
    uint64_t slice = strided_quotient(own.number, pass.units),
             unit = own.number - slice * pass.units;
    partial total = {};
    if (slice < pass.slices)
        total = reduced_slice(&pass, unit, slice, own.lane, has_complex);
    if (!pass.is_along_reduced)
        return;
    total = merge_lanes(&pass, total, pass.lanes);
    if (slice < pass.slices && own.lane == 0)
        reduced_put(&pass, pass.kept.first + unit, slice, total);
}

__global__ void __launch_bounds__(BLOCK_THREADS)
    merge_kernel(const __grid_constant__ evaluation pass)
{
    team own = team_of(pass.lanes);
    partial total = {};
    if (own.number < pass.kept.count)
        total = reduced_merge_slices(&pass, own.number, own.lane, pass.lanes);
    total = merge_lanes(&pass, total, pass.lanes);
    if (own.number < pass.kept.count && own.lane == 0)
        reduced_finish(&pass, pass.kept.first + own.number, total);
}

/* For real and complex values, without and with a reduction. */
const void *const kernels[] = { (const void *)tiles_kernel<false>, (const void *)tiles_kernel<true>,
                                (const void *)slices_kernel<false>,
                                (const void *)slices_kernel<true>, (const void *)merge_kernel };

cudaError_t launch(const void *kernel, evaluation *pass, uint64_t teams, cudaStream_t stream)
{
    void *arguments[] = { pass };
    return cudaLaunchKernel(kernel, (unsigned)divide_up(teams * pass->lanes, BLOCK_THREADS),
                            BLOCK_THREADS, arguments, 0, stream);
}
} // namespace

cudaError_t PRECISE(cuda_load_evaluate)(void)
{
    cudaError_t error = cudaSuccess;
    for (const void *kernel : kernels) {
        cudaFuncAttributes attributes;
        if (error == cudaSuccess)
            error = cudaFuncGetAttributes(&attributes, kernel);
    }
    return error;
}

cudaError_t PRECISE(cuda_evaluate)(const struct evaluation *evaluation, cudaStream_t stream)
{
    struct evaluation pass = *evaluation;
    evaluation_tile(&pass, { VECTOR_WIDTH, BLOCK_THREADS, WARP_THREADS, BUSY_THREADS });
    cudaError_t error = launch(kernels[2 * !!pass.reduce + pass.expression.has_complex], &pass,
                               pass.units * pass.slices, stream);
    if (error != cudaSuccess || pass.slices == 1)
        return error;
    pass.lanes = (uint32_t)smaller(power_of_two_below(pass.slices), WARP_THREADS);
    return launch((const void *)merge_kernel, &pass, pass.kept.count, stream);
}
