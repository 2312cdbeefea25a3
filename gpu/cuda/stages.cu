/* The kernels around the stages' arithmetic. */
#include <math.h>
#include <string.h>

#include "gpu/cuda/stages.h"
#include "protocol/common/sizes.h"
#include "protocol/spec.h"

/* The two precisions give the same names different types. */
namespace
{
#include "gpu/stages/all.h"

constexpr unsigned BLOCK_THREADS = 256, WARP_THREADS = 32;
constexpr uint64_t MOST_BLOCKS = 1 << 30;

/* Each thread of a map reads this many elements before it uses one, to keep the memory busy. */
constexpr __host__ __device__ unsigned per_thread(uint32_t source)
{
    return source == DTYPE_ANY ? 2 : 32 / sizeof(real);
}

/* Past the end of the line a thread repeats its last element, which saves a test for each read. */
#define FOR_OWN_ELEMENTS _Pragma("unroll") for (unsigned k = 0; k < count; k++)
#define OWN_ELEMENT min(first + k * blockDim.x, last)

template <class Line, class Work> STAGE_FUNCTION void specialise(Line line, Work work)
{
    work(line);
}

/* Makes two copies of a load. The one for whole lines does half the work, with no tests. */
template <class Work> STAGE_FUNCTION void specialise(load_line line, Work work)
{
    if (line.is_whole) {
        line.is_whole = true;
        work(line);
    } else {
        line.is_whole = false;
        work(line);
    }
}

/* A row of a block's threads takes one tile of a line, and a block as many tiles as it has rows. */
#define DEFINE_MAP(name, blocks)                                                                   \
    template <uint32_t source, uint32_t target>                                                    \
    __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                       \
        name##_kernel(const __grid_constant__ struct stage stage, uint64_t tiles_per_line)         \
    {                                                                                              \
        constexpr unsigned count = per_thread(source);                                             \
        uint32_t dtype = SOURCE_DTYPE(&stage, source), last = (uint32_t)stage.line_length - 1;     \
        uint64_t index =                                                                           \
            ((uint64_t)blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y;            \
        uint32_t first =                                                                           \
            (uint32_t)take_digit(&index, tiles_per_line) * blockDim.x * count + threadIdx.x;       \
        if (index >= stage.lines || first > last)                                                  \
            return;                                                                                \
        specialise(name##_locate(&stage, index), [&](const name##_line &line) {                    \
            element sums[count] = {};                                                              \
            uint32_t pass = 0;                                                                     \
            _Pragma("unroll 1") do                                                                 \
            {                                                                                      \
                name##_read fetched[count];                                                        \
                FOR_OWN_ELEMENTS fetched[k] =                                                      \
                    name##_fetch(&stage, &line, OWN_ELEMENT, pass, dtype);                         \
                FOR_OWN_ELEMENTS sums[k] =                                                         \
                    name##_add(&stage, &line, OWN_ELEMENT, pass, dtype, fetched[k], sums[k]);      \
            }                                                                                      \
            while (++pass < name##_passes(&stage))                                                 \
                ;                                                                                  \
            FOR_OWN_ELEMENTS if (first + k * blockDim.x <= last)                                   \
                name##_put(&stage, &line, first + k * blockDim.x, target, sums[k]);                \
        });                                                                                        \
    }
DEFINE_MAP(load, 3)
DEFINE_MAP(unfold, 4)
DEFINE_MAP(mix, 3)
DEFINE_MAP(twiddle, 3)
DEFINE_MAP(multiply, 4)
#if __CUDA_ARCH__ < 800
DEFINE_MAP(store, 4) /* Turing has no room for more */
#else
DEFINE_MAP(store, 5)
#endif

/* Up to a warp's lanes share a unit of a fold: a slice of an item, or all of an item's slices. */
struct share {
    uint64_t unit;
    uint32_t lane;
};

__device__ share share_of(uint32_t lanes)
{
    uint64_t thread = (uint64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    return { thread >> (__ffs((int)lanes) - 1), threadIdx.x & (lanes - 1) };
}

template <partial (*merge)(const struct stage *, partial, partial)>
__device__ partial merge_lanes(const struct stage *stage, partial own, uint32_t lanes)
{
    unsigned mask = (~0U >> (WARP_THREADS - lanes)) << (threadIdx.x % WARP_THREADS & ~(lanes - 1));
    for (uint32_t distance = lanes / 2; distance > 0; distance /= 2)
        own = merge(stage, own,
                    partial_of(__shfl_xor_sync(mask, own.first, (int)distance),
                               __shfl_xor_sync(mask, own.second, (int)distance)));
    return own;
}

#define DEFINE_FOLD(name)                                                                          \
    template <uint32_t source>                                                                     \
    __global__ void __launch_bounds__(BLOCK_THREADS)                                               \
        name##_kernel(const __grid_constant__ struct stage stage, uint32_t lanes)                  \
    {                                                                                              \
        share own = share_of(lanes);                                                               \
        uint64_t slice = own.unit, item = take_digit(&slice, stage.lines);                         \
        if (slice >= stage.slices)                                                                 \
            return;                                                                                \
        partial result = name##_fold(&stage, item, fold_slice(&stage, slice, own.lane, lanes),     \
                                     SOURCE_DTYPE(&stage, source));                                \
        result = merge_lanes<name##_merge>(&stage, result, lanes);                                 \
        if (own.lane == 0 && stage.slices == 1)                                                    \
            name##_finish(&stage, item, result);                                                   \
        else if (own.lane == 0)                                                                    \
            stage.partials[own.unit] = result;                                                     \
    }                                                                                              \
    __global__ void __launch_bounds__(BLOCK_THREADS)                                               \
        name##_merge_kernel(const __grid_constant__ struct stage stage, uint32_t lanes)            \
    {                                                                                              \
        share own = share_of(lanes);                                                               \
        if (own.unit >= stage.lines)                                                               \
            return;                                                                                \
        const partial *partials = stage.partials + own.unit;                                       \
        partial result = partials[own.lane * stage.lines];                                         \
        STAGE_UNROLL for (uint64_t slice = own.lane + lanes; slice < stage.slices; slice += lanes) \
            result = name##_merge(&stage, result, partials[slice * stage.lines]);                  \
        result = merge_lanes<name##_merge>(&stage, result, lanes);                                 \
        if (own.lane == 0)                                                                         \
            name##_finish(&stage, own.unit, result);                                               \
    }
DEFINE_FOLD(mean)
DEFINE_FOLD(presum)
DEFINE_FOLD(reduce)
DEFINE_FOLD(peak)

#define DEFINE_WARP(name, blocks)                                                                  \
    template <uint32_t source, uint32_t tile>                                                      \
    __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                       \
        name##_kernel(const __grid_constant__ struct stage stage, uint32_t)                        \
    {                                                                                              \
        share own = share_of(WARP_THREADS);                                                        \
        if (own.unit < stage.lines)                                                                \
            name##_warp(&stage, own.unit, { own.lane, WARP_THREADS },                              \
                        SOURCE_DTYPE(&stage, source), tile);                                       \
    }
DEFINE_WARP(combine, 1)
DEFINE_WARP(overlap_add, 4)
DEFINE_WARP(history, 4)
DEFINE_WARP(cross, 1)
DEFINE_WARP(peaks_scan, 3)
DEFINE_WARP(peaks_select, 1)

struct kernel;
typedef cudaError_t launcher(const kernel &chosen, const struct stage *stage, cudaStream_t stream);
launcher launch_map, launch_fold, launch_warps;

struct kernel {
    uint32_t kind, source_dtype, target_dtype, tile;
    const void *function, *merge; /* only a fold has the second */
    launcher *launch;
};

#define MAP_KERNEL(name, kind, source, target)                                                     \
    { kind, source, target, 0, (const void *)name##_kernel<source, target>, nullptr, launch_map },
#define FOLD_KERNEL(name, kind, source)                                                            \
    { kind,                                                                                        \
      source,                                                                                      \
      DTYPE_ANY,                                                                                   \
      0,                                                                                           \
      (const void *)name##_kernel<source>,                                                         \
      (const void *)name##_merge_kernel,                                                           \
      launch_fold },
#define WARP_KERNEL(name, kind, source, tile)                                                      \
    { kind,    source,      DTYPE_ANY, tile, (const void *)name##_kernel<source, tile>,            \
      nullptr, launch_warps },
const kernel kernels[] = { FOR_EACH_MAP(MAP_KERNEL) FOR_EACH_FOLD(FOLD_KERNEL)
                               FOR_EACH_WARP(WARP_KERNEL) };

cudaError_t launch_map(const kernel &chosen, const struct stage *stage, cudaStream_t stream)
{
    uint64_t count = per_thread(chosen.source_dtype);
    uint64_t width =
        smaller(power_of_two_above(divide_up(stage->line_length, count)), BLOCK_THREADS);
    /* A line just over a tile, as of a half spectrum, wastes less in narrower ones. */
    if (stage->line_length % (width * count) != 0)
        width = smaller(width, WARP_THREADS);
    uint64_t tiles_per_line = divide_up(stage->line_length, width * count);
    dim3 block((unsigned)width, (unsigned)(BLOCK_THREADS / width));
    uint64_t blocks = divide_up(stage->lines * tiles_per_line, block.y);
    dim3 grid((unsigned)smaller(blocks, MOST_BLOCKS), (unsigned)divide_up(blocks, MOST_BLOCKS));
    void *arguments[] = { const_cast<struct stage *>(stage), &tiles_per_line };
    return cudaLaunchKernel(chosen.function, grid, block, arguments, 0, stream);
}

cudaError_t launch_units(const void *function, const struct stage *stage, uint64_t units,
                         uint64_t useful_lanes, cudaStream_t stream)
{
    uint32_t lanes = (uint32_t)smaller(power_of_two_below(useful_lanes), WARP_THREADS);
    void *arguments[] = { const_cast<struct stage *>(stage), &lanes };
    return cudaLaunchKernel(function, (unsigned)divide_up(units * lanes, BLOCK_THREADS),
                            BLOCK_THREADS, arguments, 0, stream);
}

cudaError_t launch_fold(const kernel &chosen, const struct stage *stage, cudaStream_t stream)
{
    uint64_t lanes = stage_has_lanes(stage) ? stage->view.extent[2] : 1;
    cudaError_t error =
        launch_units(chosen.function, stage, stage->lines * stage->slices, lanes, stream);
    if (error != cudaSuccess || stage->slices == 1)
        return error;
    return launch_units(chosen.merge, stage, stage->lines, stage->slices / 8, stream);
}

cudaError_t launch_warps(const kernel &chosen, const struct stage *stage, cudaStream_t stream)
{
    return launch_units(chosen.function, stage, stage->lines, WARP_THREADS, stream);
}
} // namespace

cudaError_t PRECISE(cuda_load_stages)(void)
{
    for (const kernel &each : kernels) {
        cudaFuncAttributes attributes;
        cudaError_t error = cudaFuncGetAttributes(&attributes, each.function);
        if (error == cudaSuccess && each.merge)
            error = cudaFuncGetAttributes(&attributes, each.merge);
        if (error != cudaSuccess)
            return error;
    }
    return cudaSuccess;
}

cudaError_t PRECISE(cuda_stage)(const struct stage *stage, cudaStream_t stream)
{
    for (const kernel &each : kernels)
        if (STAGE_MATCHES(stage, each.kind, each.source_dtype) && each.tile == stage->tile &&
            (each.target_dtype == DTYPE_ANY || each.target_dtype == stage->target_dtype))
            return each.launch(each, stage, stream);
    return cudaErrorInvalidDeviceFunction;
}
