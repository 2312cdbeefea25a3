#include "gpu/cuda/stages.h"
#include "gpu/sizes.h"

/* The two precisions give the same names different types. */
namespace
{
#include "gpu/stages/load.h"
#include "gpu/stages/store.h"

constexpr unsigned BLOCK_THREADS = 256;
/* Each thread reads this many elements before it writes one, to keep the memory busy. */
constexpr unsigned PER_THREAD = 32 / sizeof(real);
constexpr uint64_t MOST_BLOCKS = 1 << 30;

/* A row of a block's threads takes one tile of a line, and a block as many tiles as it has rows. */
#define DEFINE_KERNEL(name)                                                                        \
    template <uint32_t source_dtype, uint32_t target_dtype>                                        \
    __global__ void __launch_bounds__(BLOCK_THREADS)                                               \
        name##_kernel(const __grid_constant__ struct stage stage, uint64_t tiles_per_line)         \
    {                                                                                              \
        for (uint64_t tile = (uint64_t)blockIdx.x * blockDim.y + threadIdx.y;                      \
             tile < stage.lines * tiles_per_line; tile += (uint64_t)gridDim.x * blockDim.y) {      \
            uint64_t index = tile;                                                                 \
            uint64_t first =                                                                       \
                take_digit(&index, tiles_per_line) * blockDim.x * PER_THREAD + threadIdx.x;        \
            name##_line line = name##_locate(&stage, index);                                       \
            element values[PER_THREAD];                                                            \
            _Pragma("unroll") for (unsigned k = 0; k < PER_THREAD;                                 \
                                   k++) if (uint64_t i = first + k * blockDim.x;                   \
                                            i < stage.line_length) values[k] =                     \
                name##_get(&stage, &line, i, source_dtype);                                        \
            _Pragma("unroll") for (unsigned k = 0; k < PER_THREAD;                                 \
                                   k++) if (uint64_t i = first + k * blockDim.x;                   \
                                            i < stage.line_length)                                 \
                name##_put(&stage, &line, i, target_dtype, values[k]);                             \
        }                                                                                          \
    }
DEFINE_KERNEL(load)
DEFINE_KERNEL(store)

struct kernel {
    uint32_t kind, source_dtype, target_dtype;
    void (*function)(struct stage, uint64_t);
};

#define LOAD_KERNEL(source, target) { STAGE_LOAD, source, target, load_kernel<source, target> },
#define STORE_KERNEL(source, target) { STAGE_STORE, source, target, store_kernel<source, target> },
const kernel kernels[] = { FOR_EACH_LOAD(LOAD_KERNEL) FOR_EACH_STORE(STORE_KERNEL) };

cudaError_t launch(const kernel &chosen, const struct stage *stage, cudaStream_t stream)
{
    uint64_t width =
        smaller(power_of_two_above(divide_up(stage->line_length, PER_THREAD)), BLOCK_THREADS);
    uint64_t tiles_per_line = divide_up(stage->line_length, width * PER_THREAD);
    dim3 block((unsigned)width, (unsigned)(BLOCK_THREADS / width));
    dim3 grid((unsigned)smaller(divide_up(stage->lines * tiles_per_line, block.y), MOST_BLOCKS));
    void *arguments[] = { const_cast<struct stage *>(stage), &tiles_per_line };
    return cudaLaunchKernel((const void *)chosen.function, grid, block, arguments, 0, stream);
}
} // namespace

cudaError_t PRECISE(cuda_load_stages)(void)
{
    for (const kernel &each : kernels) {
        cudaFuncAttributes attributes;
        if (cudaError_t error = cudaFuncGetAttributes(&attributes, (const void *)each.function))
            return error;
    }
    return cudaSuccess;
}

cudaError_t PRECISE(cuda_stage)(const struct stage *stage, cudaStream_t stream)
{
    for (const kernel &each : kernels)
        if (each.kind == stage->kind && each.source_dtype == stage->source_dtype &&
            each.target_dtype == stage->target_dtype)
            return launch(each, stage, stream);
    return cudaErrorInvalidDeviceFunction;
}
