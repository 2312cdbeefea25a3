#include <math.h>
#include <string.h>

#include "gpu/cuda/programs.h"
#include "protocol/spec.h"

/* The two precisions give the same names different types. */
namespace
{
#include "gpu/stages/block.h"

/* So many commands come over the link in one trip. Few programs have more. */
constexpr unsigned FETCHED = 16, COMMAND_WORDS = sizeof(command) / sizeof(uint4);

__global__ void __launch_bounds__(PROGRAM_THREADS)
    programs_kernel(const __grid_constant__ struct programs all)
{
    __shared__ uint4 words[FETCHED * COMMAND_WORDS];
    __shared__ partial partials[PROGRAM_THREADS];
    const command *commands = reinterpret_cast<const command *>(words);
    unsigned end = all.starts[blockIdx.x + 1];
    for (unsigned first = all.starts[blockIdx.x]; first < end; first += FETCHED) {
        unsigned count = min(end - first, FETCHED);
        for (unsigned i = threadIdx.x; i < count * COMMAND_WORDS; i += PROGRAM_THREADS)
            words[i] = reinterpret_cast<const uint4 *>(all.commands + first)[i];
        __syncthreads();
        for (unsigned i = 0; i < count; i++) {
            /* Read before the barriers, since the next fetch may follow the last of them. */
            unsigned phases = command_phases(&commands[i]);
            for (unsigned phase = 0; phase < phases; phase++) {
                command_run(&commands[i], phase, threadIdx.x, partials);
                __syncthreads();
            }
        }
    }
}
} // namespace

cudaError_t PRECISE(cuda_load_programs)(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, (const void *)programs_kernel);
}

cudaError_t PRECISE(cuda_run_programs)(const struct programs *programs, cudaStream_t stream)
{
    void *arguments[] = { const_cast<struct programs *>(programs) };
    return cudaLaunchKernel((const void *)programs_kernel, programs->count, PROGRAM_THREADS,
                            arguments, 0, stream);
}
