#include "gpu/cuda/bandwidth.h"

namespace
{
constexpr unsigned BLOCK_THREADS = 256, PER_THREAD = 4;

template <unsigned count> struct alignas(count * sizeof(float)) floats {
    float at[count];
};

template <bandwidth_kind kind, unsigned count>
__global__ void bandwidth_kernel(const floats<count> *source, floats<count> *target)
{
    uint64_t first = (uint64_t)blockIdx.x * BLOCK_THREADS * PER_THREAD + threadIdx.x;
    floats<count> values[PER_THREAD];
    for (unsigned k = 0; k < PER_THREAD; k++)
        if (kind != BANDWIDTH_WRITE)
            values[k] = source[first + k * BLOCK_THREADS];
    for (unsigned k = 0; k < PER_THREAD; k++) {
        float sum = 0;
        for (unsigned i = 0; i < count; i++)
            sum += values[k].at[i] =
                kind == BANDWIDTH_WRITE ? (float)(threadIdx.x + i) : values[k].at[i] * 0.7f;
        /* No sum is negative, but the compiler cannot know that, and so keeps the reads. */
        if (kind != BANDWIDTH_READ || sum < 0)
            target[first + k * BLOCK_THREADS] = values[k];
    }
}

template <unsigned count> cudaError_t launch(const struct bandwidth_test *test, cudaStream_t stream)
{
    void (*const kernels[])(const floats<count> *, floats<count> *) = {
        bandwidth_kernel<BANDWIDTH_READ, count>,
        bandwidth_kernel<BANDWIDTH_WRITE, count>,
        bandwidth_kernel<BANDWIDTH_SCALE, count>,
    };
    dim3 grid((unsigned)(test->bytes / test->width / (BLOCK_THREADS * PER_THREAD)));
    void *arguments[] = { (void *)&test->source, (void *)&test->target };
    return cudaLaunchKernel((const void *)kernels[test->kind], grid, BLOCK_THREADS, arguments, 0,
                            stream);
}
} // namespace

cudaError_t cuda_bandwidth_test(const struct bandwidth_test *test, cudaStream_t stream)
{
    return (test->width == 4 ? launch<1> : test->width == 8 ? launch<2> : launch<4>)(test, stream);
}
