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
constexpr int MOST_WORK_BYTES = 96 << 10;

__device__ uint64_t clock_ns()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

/* Both members in one trip. The acquire also drops what this block has cached of host memory. */
__device__ doorbell read_doorbell(const doorbell *place)
{
    uint64_t both;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(both) : "l"(place) : "memory");
    return { (uint32_t)both, (uint32_t)(both >> 32) };
}

/* Returns once a program is posted or the block is to end, which can be both. */
__device__ doorbell await_program(const doorbell *place, uint64_t end_ns)
{
    for (;;) {
        doorbell read = read_doorbell(place);
        read.is_closed |= clock_ns() >= end_ns;
        if (read.commands || read.is_closed)
            return read;
    }
}

__device__ void run_program(const command *program, unsigned length, unsigned work_bytes)
{
    __shared__ uint4 words[FETCHED * COMMAND_WORDS];
    __shared__ partial partials[PROGRAM_THREADS];
    extern __shared__ uint4 work[];
    command *commands = reinterpret_cast<command *>(words);
    for (unsigned first = 0; first < length; first += FETCHED) {
        unsigned count = min(length - first, FETCHED);
        for (unsigned i = threadIdx.x; i < count * COMMAND_WORDS; i += PROGRAM_THREADS)
            words[i] = reinterpret_cast<const uint4 *>(program + first)[i];
        __syncthreads();
        command *own = &commands[threadIdx.x % FETCHED];
        if (threadIdx.x < count && own->kind == COMMAND_FFT &&
            fft_work_bytes(&own->fft) <= work_bytes)
            own->fft.work = work;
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

__global__ void __launch_bounds__(PROGRAM_THREADS)
    programs_kernel(const __grid_constant__ struct programs all, unsigned work_bytes)
{
    __shared__ doorbell rung;
    mailbox *own = &all.mailboxes[blockIdx.x];
    doorbell *place = &own->doorbells[STAGE_DOUBLE];
    uint64_t end_ns = clock_ns() + all.lifetime_ns;
    for (bool is_closed = false; !is_closed;) {
        if (threadIdx.x == 0)
            rung = await_program(place, end_ns);
        __syncthreads();
        unsigned length = rung.commands;
        is_closed = rung.is_closed;
        if (length == 0)
            return;
        run_program(own->commands, length, work_bytes);
        if (threadIdx.x == 0)
            asm volatile("st.release.sys.u32 [%0], 0;" : : "l"(&place->commands) : "memory");
    }
}
} // namespace

cudaError_t PRECISE(cuda_load_programs)(int most_shared_bytes, unsigned *work_bytes)
{
    cudaFuncAttributes attributes;
    cudaError_t error = cudaFuncGetAttributes(&attributes, (const void *)programs_kernel);
    if (error != cudaSuccess)
        return error;
    *work_bytes =
        (unsigned)min(most_shared_bytes - (int)attributes.sharedSizeBytes, MOST_WORK_BYTES);
    return cudaFuncSetAttribute((const void *)programs_kernel,
                                cudaFuncAttributeMaxDynamicSharedMemorySize, (int)*work_bytes);
}

cudaError_t PRECISE(cuda_run_programs)(const struct programs *programs, unsigned work_bytes,
                                       cudaStream_t stream)
{
    void *arguments[] = { const_cast<struct programs *>(programs), &work_bytes };
    return cudaLaunchKernel((const void *)programs_kernel, programs->count, PROGRAM_THREADS,
                            arguments, work_bytes, stream);
}
