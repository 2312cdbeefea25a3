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
constexpr int MOST_WORK_BYTES = 176 << 10;

__device__ uint64_t clock_ns()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

/* A thread for each word, which makes one trip for all. The acquire also drops what this block has
 * cached of host memory. Returns once a job is posted or the block is to end, which can be both. */
__device__ uint64_t await_job(const uint64_t *word, uint64_t end_ns)
{
    constexpr unsigned ALL = (1U << DOORBELL_WORDS) - 1, JOB = (1U << DOORBELL_JOB_WORDS) - 1;
    for (;;) {
        uint64_t read;
        asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(read) : "l"(word) : "memory");
        if (threadIdx.x == DOORBELL_IS_CLOSED)
            read |= clock_ns() >= end_ns;
        unsigned set = __ballot_sync(ALL, read != 0);
        if ((set & JOB) == JOB)
            return read;
        if (set & ~JOB)
            return threadIdx.x == DOORBELL_IS_CLOSED;
    }
}

/* What a block's shared memory still holds of earlier jobs. */
struct kept {
    bool has_program;
    uint32_t root_lengths[STAGE_AXES];
};

__shared__ uint4 fetched[FETCHED * COMMAND_WORDS];
extern __shared__ uint4 work[];

__device__ void fetch(const command *commands, unsigned count, unsigned work_bytes)
{
    for (unsigned i = threadIdx.x; i < count * COMMAND_WORDS; i += PROGRAM_THREADS)
        fetched[i] = reinterpret_cast<const uint4 *>(commands)[i];
    __syncthreads();
    command *own = reinterpret_cast<command *>(fetched) + threadIdx.x % FETCHED;
    if (threadIdx.x < count && own->kind == COMMAND_FFT && fft_work_bytes(&own->fft) <= work_bytes)
        own->fft.work = work;
    __syncthreads();
}

/* An FFT skips the phase that makes its roots if they are there. */
__device__ unsigned first_phase(const command *command, kept *kept)
{
    if (command->kind != COMMAND_FFT || command->fft.work != work)
        return 0;
    bool has_roots = true;
    for (int axis = 0; axis < STAGE_AXES; axis++) {
        has_roots &= kept->root_lengths[axis] == command->fft.length[axis];
        kept->root_lengths[axis] = command->fft.length[axis];
    }
    return has_roots;
}

__device__ void run_job(const command *program, const doorbell *job, unsigned work_bytes,
                        kept *kept)
{
    __shared__ partial partials[PROGRAM_THREADS];
    const command *commands = reinterpret_cast<command *>(fetched);
    unsigned length = (unsigned)job->words[DOORBELL_COMMANDS];
    bool needs_fetch = !kept->has_program || !(job->words[DOORBELL_COMMANDS] & DOORBELL_REPEATS);
    for (unsigned first = 0; first < length; first += FETCHED) {
        unsigned count = min(length - first, FETCHED);
        if (needs_fetch)
            fetch(program + first, count, work_bytes);
        for (unsigned i = 0; i < count; i++) {
            /* Read before the barriers, since the next fetch may follow the last of them. */
            unsigned phases = command_phases(&commands[i]);
            for (unsigned phase = first_phase(&commands[i], kept); phase < phases; phase++) {
                command_run(&commands[i], job, phase, threadIdx.x, partials);
                __syncthreads();
            }
        }
    }
    kept->has_program = length <= FETCHED;
}

__global__ void __launch_bounds__(PROGRAM_THREADS)
    programs_kernel(const __grid_constant__ struct programs all, unsigned work_bytes)
{
    __shared__ doorbell job;
    mailbox *own = &all.mailboxes[blockIdx.x];
    uint64_t *word = &own->doorbells[STAGE_DOUBLE].words[threadIdx.x % DOORBELL_WORDS];
    uint64_t end_ns = clock_ns() + all.lifetime_ns;
    kept kept = {};
    for (bool is_closed = false; !is_closed;) {
        if (threadIdx.x < DOORBELL_WORDS)
            job.words[threadIdx.x] = await_job(word, end_ns);
        __syncthreads();
        is_closed = job.words[DOORBELL_IS_CLOSED];
        if (!job.words[DOORBELL_COMMANDS])
            return;
        run_job(own->commands, &job, work_bytes, &kept);
        if (threadIdx.x < DOORBELL_JOB_WORDS)
            asm volatile("st.release.sys.u64 [%0], 0;" : : "l"(word) : "memory");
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
