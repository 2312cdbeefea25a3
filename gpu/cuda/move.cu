#include "gpu/cuda/move.h"
#include "protocol/common/sizes.h"

namespace
{
constexpr unsigned BLOCK_THREADS = 256, PER_THREAD = 4, LISTED_MOVES = 16;
constexpr uint64_t TILE_BYTES = BLOCK_THREADS * PER_THREAD * sizeof(uint4);

template <typename word> __device__ void copy_tile(char *target, const char *source, uint32_t bytes)
{
    uint32_t count = bytes / sizeof(word);
    for (uint32_t first = threadIdx.x; first < count; first += BLOCK_THREADS * PER_THREAD) {
        word words[PER_THREAD];
        for (unsigned k = 0; k < PER_THREAD; k++)
            if (first + k * BLOCK_THREADS < count)
                words[k] = ((const word *)source)[first + k * BLOCK_THREADS];
        for (unsigned k = 0; k < PER_THREAD; k++)
            if (first + k * BLOCK_THREADS < count)
                ((word *)target)[first + k * BLOCK_THREADS] = words[k];
    }
}

__device__ void zero_tile(struct padding padding, uint64_t tile)
{
    uint64_t end = min((tile + 1) * TILE_BYTES, padding.bytes) / sizeof(uint2);
    for (uint64_t i = tile * TILE_BYTES / sizeof(uint2) + threadIdx.x; i < end; i += BLOCK_THREADS)
        ((uint2 *)padding.start)[i] = uint2{};
}

/* The first moves come with the launch, which saves them a trip over the link. */
struct listed {
    struct move moves[LISTED_MOVES];
};

/* Each row of blocks makes one move, and the rows after those do the zeroing. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    move_kernel(const __grid_constant__ listed first, const struct moves all)
{
    if (blockIdx.y >= all.count) {
        zero_tile(all.zeroed, (uint64_t)(blockIdx.y - all.count) * gridDim.x + blockIdx.x);
        return;
    }
    __shared__ struct move move;
    if (threadIdx.x == 0)
        move = blockIdx.y < LISTED_MOVES ? first.moves[blockIdx.y] : all.list[blockIdx.y];
    __syncthreads();
    uint64_t start = blockIdx.x * TILE_BYTES;
    if (start >= move.bytes)
        return;
    uint32_t bytes = (uint32_t)min(move.bytes - start, TILE_BYTES);
    uintptr_t misfit = (uintptr_t)move.target | (uintptr_t)move.source | bytes;
    if (misfit % sizeof(uint4) == 0)
        copy_tile<uint4>(move.target + start, move.source + start, bytes);
    else if (misfit % sizeof(uint32_t) == 0)
        copy_tile<uint32_t>(move.target + start, move.source + start, bytes);
    else
        copy_tile<uint8_t>(move.target + start, move.source + start, bytes);
}

__global__ void __launch_bounds__(BLOCK_THREADS) gather_kernel(const __grid_constant__ gather all)
{
    uint64_t i = (uint64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (i < all.count)
        gather_element(&all, i);
}
} // namespace

cudaError_t cuda_load_move(void)
{
    cudaFuncAttributes attributes;
    cudaError_t error = cudaFuncGetAttributes(&attributes, (const void *)move_kernel);
    return error != cudaSuccess ? error
                                : cudaFuncGetAttributes(&attributes, (const void *)gather_kernel);
}

cudaError_t cuda_gather(const struct gather *gather, cudaStream_t stream)
{
    void *arguments[] = { const_cast<struct gather *>(gather) };
    return cudaLaunchKernel((const void *)gather_kernel,
                            (unsigned)divide_up(gather->count, BLOCK_THREADS), BLOCK_THREADS,
                            arguments, 0, stream);
}

cudaError_t cuda_move(const struct moves *moves, cudaStream_t stream)
{
    listed first = {};
    uint64_t longest = 1;
    for (uint32_t i = 0; i < moves->count; i++) {
        longest = larger(longest, moves->list[i].bytes);
        if (i < LISTED_MOVES)
            first.moves[i] = moves->list[i];
    }
    uint64_t tiles = divide_up(longest, TILE_BYTES);
    uint64_t rows = moves->count + divide_up(moves->zeroed.bytes, tiles * TILE_BYTES);
    void *arguments[] = { &first, (void *)moves };
    return cudaLaunchKernel((const void *)move_kernel, dim3((unsigned)tiles, (unsigned)rows),
                            BLOCK_THREADS, arguments, 0, stream);
}
