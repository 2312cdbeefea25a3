#include "client/fftw/problem.h"

#include <stdlib.h>

#include "client/offload/offload.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define SIGN_FORWARD (-1)

/* FFTW's r2r kinds by their values. The first three, the halfcomplex pair and the Hartley
 * transform, have no job. Then come REDFT00, 01, 10 and 11, and RODFT in the same order. */
static const struct {
    uint32_t transform, type;
} r2r_jobs[] = {
    [3] = { FFTD_DCT, 1 }, { FFTD_DCT, 3 }, { FFTD_DCT, 2 }, { FFTD_DCT, 4 },
    { FFTD_DST, 1 },       { FFTD_DST, 3 }, { FFTD_DST, 2 }, { FFTD_DST, 4 },
};

static bool is_real_dft(enum family family)
{
    return family == FAMILY_R2C || family == FAMILY_C2R;
}

static void begin(struct problem *problem, struct plan_arguments arguments, int rank)
{
    *problem = (struct problem){ .arguments = arguments, .is_unsupported = rank < 1 };
    for (int i = 0; i < rank && arguments.family == FAMILY_R2R; i++) {
        size_t kind = (size_t)arguments.kinds[i];
        if (arguments.kinds[i] != arguments.kinds[0] || kind >= COUNT_OF(r2r_jobs) ||
            !r2r_jobs[kind].transform)
            problem->is_unsupported = true;
    }
}

/* The first `rank` indices are transformed, and the rest are the batch. */
static void add(struct problem *problem, int index, int rank, struct iodim64 size)
{
    enum family family = problem->arguments.family;
    bool is_last = index == rank - 1, is_transformed = index < rank;
    /* A DCT of one point still scales it. */
    if (size.n == 1 && !is_last && !(is_transformed && family == FAMILY_R2R))
        return;
    if (size.n < 1 || problem->rank == FFTD_MAX_RANK)
        problem->is_unsupported = true;
    else
        problem->dimensions[problem->rank++] =
            (struct dimension){ .size = size,
                                .is_transformed = is_transformed,
                                .is_halved = is_last && is_real_dft(family) };
}

/* With no embedding, a real transform's rows hold half a spectrum, and in place so do the real
 * array's. */
static ptrdiff_t embedded_size(const struct plan_arguments *arguments, struct embedding embedding,
                               bool is_input, int axis, int rank, const int *n)
{
    if (embedding.shape)
        return embedding.shape[axis];
    if (axis < rank - 1 || !is_real_dft(arguments->family))
        return n[axis];
    ptrdiff_t half = n[axis] / 2 + 1;
    if (is_input == (arguments->family == FAMILY_C2R))
        return half;
    return arguments->input == arguments->output ? 2 * half : n[axis];
}

void problem_from_many(struct problem *problem, struct plan_arguments arguments, int rank,
                       const int *n, int howmany, struct embedding input, struct embedding output)
{
    begin(problem, arguments, rank);
    struct iodim64 size = { .input_stride = input.stride, .output_stride = output.stride };
    for (int axis = rank - 1; axis >= 0; axis--) {
        size.n = n[axis];
        add(problem, axis, rank, size);
        if (axis > 0) {
            size.input_stride *= embedded_size(&arguments, input, true, axis, rank, n);
            size.output_stride *= embedded_size(&arguments, output, false, axis, rank, n);
        }
    }
    add(problem, rank, rank, (struct iodim64){ howmany, input.distance, output.distance });
}

void problem_from_guru(struct problem *problem, struct plan_arguments arguments, int rank,
                       const struct iodim *dims, int batch_rank, const struct iodim *batch)
{
    begin(problem, arguments, rank);
    for (int i = 0; i < rank + batch_rank; i++) {
        struct iodim size = i < rank ? dims[i] : batch[i - rank];
        add(problem, i, rank, (struct iodim64){ size.n, size.input_stride, size.output_stride });
    }
}

void problem_from_guru64(struct problem *problem, struct plan_arguments arguments, int rank,
                         const struct iodim64 *dims, int batch_rank, const struct iodim64 *batch)
{
    begin(problem, arguments, rank);
    for (int i = 0; i < rank + batch_rank; i++)
        add(problem, i, rank, i < rank ? dims[i] : batch[i - rank]);
}

/* Widest input stride first, so that an array in Fortran's or any other order needs no copy. */
static void sort_dimensions(const struct problem *problem, struct dimension *sorted)
{
    for (unsigned count = 0; count < problem->rank; count++) {
        struct dimension next = problem->dimensions[count];
        unsigned place = count;
        for (;
             place > 0 && labs(sorted[place - 1].size.input_stride) < labs(next.size.input_stride);
             place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = next;
    }
}

static struct array_layout lay_out(const struct problem *problem,
                                   const struct dimension *dimensions, bool is_input)
{
    enum family family = problem->arguments.family;
    bool is_complex = family == FAMILY_DFT || family == (is_input ? FAMILY_C2R : FAMILY_R2C);
    size_t real_bytes = problem->arguments.is_single ? sizeof(float) : sizeof(double);
    struct array_layout layout = { .rank = problem->rank,
                                   .element_bytes = is_complex ? 2 * real_bytes : real_bytes,
                                   .is_dense = true };
    layout.bytes = layout.element_bytes;
    for (unsigned axis = problem->rank; axis-- > 0;) {
        struct iodim64 size = dimensions[axis].size;
        size_t n = (size_t)(is_complex && dimensions[axis].is_halved ? size.n / 2 + 1 : size.n);
        ptrdiff_t stride = is_input ? size.input_stride : size.output_stride;
        layout.shape[axis] = n;
        layout.strides[axis] = stride * (ptrdiff_t)layout.element_bytes;
        if (n > 1 && layout.strides[axis] != (ptrdiff_t)layout.bytes)
            layout.is_dense = false;
        layout.bytes = saturated_product(layout.bytes, n);
    }
    return layout;
}

/* The halved axis is listed last. */
static bool list_axes(const struct dimension *dimensions, struct fftd_spec *spec)
{
    for (int halved = 0; halved <= 1; halved++) {
        for (uint32_t axis = 0; axis < spec->rank; axis++) {
            if (!dimensions[axis].is_transformed || dimensions[axis].is_halved != halved)
                continue;
            if (spec->axis_count == FFTD_MAX_AXES)
                return false;
            spec->axes[spec->axis_count] = (int32_t)axis;
            spec->lengths[spec->axis_count++] = (uint64_t)dimensions[axis].size.n;
        }
    }
    return true;
}

/* FFTW scales nothing, which for an inverse is SciPy's "forward" norm. */
static void set_transform(struct job *job, uint32_t transform, bool is_single)
{
    struct fftd_spec *spec = &job->spec;
    bool is_inverse = transform == FFTD_IFFT || transform == FFTD_IRFFT;
    spec->transform = transform;
    spec->norm = is_inverse ? FFTD_NORM_FORWARD : FFTD_NORM_BACKWARD;
    if (is_inverse || transform == FFTD_FFT)
        spec->dtype = is_single ? FFTD_CF32 : FFTD_CF64;
    else
        spec->dtype = is_single ? FFTD_F32 : FFTD_F64;
    for (uint32_t axis = 0; axis < spec->rank; axis++)
        spec->shape[axis] = job->input.shape[axis];
}

bool job_invert(const struct job *job, struct job *inverse)
{
    static const uint32_t inverses[] = { [FFTD_FFT] = FFTD_IFFT,
                                         [FFTD_IFFT] = FFTD_FFT,
                                         [FFTD_RFFT] = FFTD_IRFFT,
                                         [FFTD_IRFFT] = FFTD_RFFT };
    if (job->family == FAMILY_R2R)
        return false;
    *inverse = *job;
    inverse->input = job->output;
    inverse->output = job->input;
    if (is_real_dft(job->family))
        inverse->family = job->family == FAMILY_R2C ? FAMILY_C2R : FAMILY_R2C;
    set_transform(inverse, inverses[job->spec.transform],
                  job->spec.dtype == FFTD_F32 || job->spec.dtype == FFTD_CF32);
    return true;
}

/* The planner's flags count, since they change the CPU's speed. */
static uint64_t key_of(const struct job *job, unsigned flags)
{
    struct job forward;
    if (job->spec.norm == FFTD_NORM_FORWARD && job_invert(job, &forward))
        job = &forward;
    const struct fftd_spec *spec = &job->spec;
    uint64_t words[5 + 3 * FFTD_MAX_RANK + FFTD_MAX_AXES] = { spec->transform, spec->dtype,
                                                              spec->type, job->is_in_place, flags };
    size_t count = 5;
    for (uint32_t axis = 0; axis < spec->rank; axis++) {
        words[count++] = spec->shape[axis];
        words[count++] = (uint64_t)job->input.strides[axis];
        words[count++] = (uint64_t)job->output.strides[axis];
    }
    for (uint32_t i = 0; i < spec->axis_count; i++)
        words[count++] = (uint64_t)spec->axes[i];
    return offload_key(words, count * sizeof *words);
}

bool problem_lower(const struct problem *problem, struct job *job)
{
    const struct plan_arguments *arguments = &problem->arguments;
    struct dimension dimensions[FFTD_MAX_RANK] = { 0 };
    if (problem->is_unsupported)
        return false;
    sort_dimensions(problem, dimensions);
    *job = (struct job){ .family = arguments->family,
                         .is_in_place = arguments->input == arguments->output,
                         .spec = { .size = sizeof job->spec, .rank = problem->rank },
                         .input = lay_out(problem, dimensions, true),
                         .output = lay_out(problem, dimensions, false) };
    if (!list_axes(dimensions, &job->spec))
        return false;
    uint32_t transform = arguments->sign == SIGN_FORWARD ? FFTD_FFT : FFTD_IFFT;
    if (is_real_dft(job->family)) {
        transform = job->family == FAMILY_R2C ? FFTD_RFFT : FFTD_IRFFT;
    } else if (job->family == FAMILY_R2R) {
        transform = r2r_jobs[arguments->kinds[0]].transform;
        job->spec.type = r2r_jobs[arguments->kinds[0]].type;
    }
    set_transform(job, transform, arguments->is_single);
    job->key = key_of(job, arguments->flags);
    return true;
}
