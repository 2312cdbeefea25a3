#include "gpu/cpu/fft.h"

#include <fftw3.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "gpu/cpu/team.h"
#include "gpu/factors.h"
#include "protocol/common/sizes.h"

/* From here on FFTW's threads share one transform; below, the team shares the batch. */
#define THREADED_BYTES (4 * MIB)
/* What FFTW may need beside its tables: small buffers, and a stack for each thread that it starts.
 */
#define SPARE_BYTES (2 * MIB)
#define STACK_BYTES (8 * MIB)

/* A plan needs the alignment that it was made for. Two transforms always keep it, so where one does
 * not, they run in pairs, and only the last runs alone. */
struct cpu_fft {
    struct fft_key key;
    uint64_t input_bytes, output_bytes, own_bytes;
    bool is_threaded;
    void *single, *pair;
};

static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;
static bool is_capped;

static bool has_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

int cpu_fft_start(struct fault *fault)
{
    is_capped = has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA);
    if (!fftw_init_threads() || !fftwf_init_threads())
        return fault_set(fault, FAULT_FAILED, "FFTW cannot start its threads");
    return 0;
}

void cpu_fft_stop(void)
{
    fftw_cleanup_threads();
    fftwf_cleanup_threads();
}

uint64_t cpu_fft_bytes(const struct fft_key *key)
{
    uint64_t elements = 0;
    for (uint32_t i = 0; i < key->rank; i++) {
        /* Twiddle factors, and for large primes the tables and buffers of Bluestein's method. */
        uint64_t rough = rough_part(key->length[i], 13);
        elements += key->length[i] + (rough > 1 ? 8 * rough : 0);
    }
    return 4 * KIB + elements * (key->is_double ? sizeof(fftw_complex) : sizeof(fftwf_complex));
}

/* FFTW aborts when an allocation fails, so this asks the system first. Without a cap, only a large
 * one can fail. */
static int try_allocation(uint64_t bytes, struct fault *fault)
{
    if (!is_capped && bytes < 64 * MIB)
        return 0;
    bytes += SPARE_BYTES;
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED)
        return fault_set(fault, FAULT_NO_MEMORY, "cannot allocate %" PRIu64 " bytes for FFTW",
                         bytes);
    munmap(trial, bytes);
    return 0;
}

int cpu_fft_check_room(const struct cpu_fft *fft, struct fault *fault)
{
    /* Unless FFTW's threads share one transform, each of the team's has buffers for its own. */
    return try_allocation(fft->is_threaded ? fft->own_bytes + team_size() * STACK_BYTES
                                           : team_size() * fft->own_bytes,
                          fault);
}

/* The two precisions of FFTW differ only in their prefix. */
#define MAKE_PLAN(prefix)                                                                          \
    (prefix##_plan_with_nthreads(threads),                                                         \
     key->kind == FFT_FROM_REAL                                                                    \
         ? prefix##_plan_guru64_dft_r2c(rank, dims, 1, &batch, input, output, flags)               \
     : key->kind == FFT_TO_REAL                                                                    \
         ? prefix##_plan_guru64_dft_c2r(rank, dims, 1, &batch, input, output, flags)               \
         : prefix##_plan_guru64_dft(rank, dims, 1, &batch, input, output, sign, flags))

#define EXECUTE(prefix)                                                                            \
    (fft->key.kind == FFT_FROM_REAL ? prefix##_execute_dft_r2c(plan, input, output)                \
     : fft->key.kind == FFT_TO_REAL ? prefix##_execute_dft_c2r(plan, input, output)                \
                                    : prefix##_execute_dft(plan, input, output))

static void *make_plan(const struct cpu_fft *fft, ptrdiff_t count)
{
    /* An estimating planner looks only at these addresses. It is also repeatable, and quick. */
    static _Alignas(64) char arrays[2][64];
    void *input = arrays[0], *output = arrays[1];
    const struct fft_key *key = &fft->key;
    unsigned flags = FFTW_ESTIMATE | (key->kind == FFT_TO_REAL ? 0 : FFTW_PRESERVE_INPUT);
    int rank = (int)key->rank, threads = fft->is_threaded ? (int)team_size() : 1;
    int sign = key->kind == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;

    fftw_iodim64 dims[STAGE_AXES], batch = { count, 1, 1 };
    for (int i = rank - 1; i >= 0; i--) {
        ptrdiff_t length = (ptrdiff_t)key->length[i];
        dims[i] = (fftw_iodim64){ length, batch.is, batch.os };
        batch.is *= i == rank - 1 && key->kind == FFT_TO_REAL ? length / 2 + 1 : length;
        batch.os *= i == rank - 1 && key->kind == FFT_FROM_REAL ? length / 2 + 1 : length;
    }
    pthread_mutex_lock(&planning);
    void *plan = key->is_double ? (void *)MAKE_PLAN(fftw) : (void *)MAKE_PLAN(fftwf);
    pthread_mutex_unlock(&planning);
    return plan;
}

static void destroy_plan(const struct cpu_fft *fft, void *plan)
{
    pthread_mutex_lock(&planning);
    if (plan && fft->key.is_double)
        fftw_destroy_plan(plan);
    else if (plan)
        fftwf_destroy_plan(plan);
    pthread_mutex_unlock(&planning);
}

int cpu_fft_create(const struct fft_key *key, struct cpu_fft **result, struct fault *fault)
{
    *result = NULL;
    /* There may be two plans. */
    if (try_allocation(2 * cpu_fft_bytes(key), fault))
        return fault->code;
    struct cpu_fft *fft = calloc(1, sizeof *fft);
    if (!fft)
        return fault_no_memory(fault);
    fft->key = *key;
    fft->input_bytes = fft_array_bytes(key, false);
    fft->output_bytes = fft_array_bytes(key, true);
    fft->own_bytes = cpu_fft_bytes(key);
    fft->is_threaded = fft->input_bytes >= THREADED_BYTES;
    bool needs_pair = (fft->input_bytes | fft->output_bytes) % FFT_ALIGNMENT != 0;
    fft->single = make_plan(fft, 1);
    fft->pair = needs_pair ? make_plan(fft, 2) : NULL;
    if (!fft->single || (needs_pair && !fft->pair)) {
        cpu_fft_destroy(fft);
        return fault_set(fault, FAULT_FAILED, "FFTW has no plan for this transform");
    }
    *result = fft;
    return 0;
}

void cpu_fft_destroy(struct cpu_fft *fft)
{
    destroy_plan(fft, fft->single);
    destroy_plan(fft, fft->pair);
    free(fft);
}

struct batch {
    const struct cpu_fft *fft;
    char *input, *output;
    uint64_t count, group;
};

static void run_groups(const void *context, uint64_t begin, uint64_t end)
{
    const struct batch *batch = context;
    const struct cpu_fft *fft = batch->fft;
    for (uint64_t i = begin * batch->group; i < end * batch->group; i += batch->group) {
        void *plan = fft->pair && i + 1 < batch->count ? fft->pair : fft->single;
        void *input = batch->input + i * fft->input_bytes;
        void *output = batch->output + i * fft->output_bytes;
        if (fft->key.is_double)
            EXECUTE(fftw);
        else
            EXECUTE(fftwf);
    }
}

void cpu_fft_run(const struct cpu_fft *fft, void *input, void *output, uint64_t count)
{
    struct batch batch = { fft, input, output, count, fft->pair ? 2 : 1 };
    team_run(run_groups, &batch, divide_up(count, batch.group),
             fft->is_threaded ? 0 : count * (fft->input_bytes + fft->output_bytes));
}
