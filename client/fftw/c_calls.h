/* The C functions of one precision, which double.c and single.c each define by including this file.
 * Plans and arrays are opaque here, so no header of FFTW's is needed. */
#include <stdatomic.h>

#include "client/fftw/blocks.h"
#include "client/fftw/real.h"
#include "client/fftw/serve.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */

#define EXPORT(type, name, parameters)                                                             \
    __attribute__((visibility("default"))) type name parameters;                                   \
    type name parameters

#define DEFINE(type, name, ...) EXPORT(type, C_NAME(name), (__VA_ARGS__))

/* FFTW's own function of this name. */
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = real_find(REAL_PREFIX #name, REAL_SONAME);                                     \
        (__typeof__(&C_NAME(name)))found;                                                          \
    })

/* Planning. A family's planners differ only in the parameter before the flags: the sign, the kinds
 * or none. OWN is its declaration and PASS its name, each with a comma. */

#define ARGUMENTS(...)                                                                             \
    (struct plan_arguments)                                                                        \
    {                                                                                              \
        .is_single = sizeof(SCALAR) == sizeof(float), .input = in, .output = out, .flags = flags,  \
        __VA_ARGS__                                                                                \
    }
#define UNWRAP(...) __VA_ARGS__

#define DEFINE_GURU(guru, dim, name, OWN, PASS, FIELDS)                                            \
    DEFINE(void *, plan_##guru##_##name, int rank, const struct dim *dims, int batch_rank,         \
           const struct dim *batch, void *in, void *out, UNWRAP OWN unsigned flags)                \
    {                                                                                              \
        void *plan =                                                                               \
            REAL(plan_##guru##_##name)(rank, dims, batch_rank, batch, in, out, UNWRAP PASS flags); \
        struct problem problem;                                                                    \
        if (!plan)                                                                                 \
            return NULL;                                                                           \
        problem_from_##guru(&problem, ARGUMENTS FIELDS, rank, dims, batch_rank, batch);            \
        return plans_add(plan, &problem);                                                          \
    }

/* A basic plan is an advanced one with its defaults, to FFTW and to its wisdom. */
#define DEFINE_PLANNERS(name, OWN, PASS, FIELDS)                                                   \
    DEFINE_GURU(guru, iodim, name, OWN, PASS, FIELDS)                                              \
    DEFINE_GURU(guru64, iodim64, name, OWN, PASS, FIELDS)                                          \
    DEFINE(void *, plan_many_##name, int rank, const int *n, int howmany, void *in,                \
           const int *inembed, int istride, int idist, void *out, const int *onembed, int ostride, \
           int odist, UNWRAP OWN unsigned flags)                                                   \
    {                                                                                              \
        void *plan = REAL(plan_many_##name)(rank, n, howmany, in, inembed, istride, idist, out,    \
                                            onembed, ostride, odist, UNWRAP PASS flags);           \
        struct problem problem;                                                                    \
        if (!plan)                                                                                 \
            return NULL;                                                                           \
        problem_from_many(&problem, ARGUMENTS FIELDS, rank, n, howmany,                            \
                          (struct embedding){ inembed, istride, idist },                           \
                          (struct embedding){ onembed, ostride, odist });                          \
        return plans_add(plan, &problem);                                                          \
    }                                                                                              \
    DEFINE(void *, plan_##name, int rank, const int *n, void *in, void *out,                       \
           UNWRAP OWN unsigned flags)                                                              \
    {                                                                                              \
        return C_NAME(plan_many_##name)(rank, n, 1, in, NULL, 1, 1, out, NULL, 1, 1,               \
                                        UNWRAP PASS flags);                                        \
    }

#define DEFINE_FIXED_RANK(name, rank, SIZES, N, OWN, PASS)                                         \
    DEFINE(void *, plan_##name##_##rank##d, UNWRAP SIZES, void *in, void *out,                     \
           UNWRAP OWN unsigned flags)                                                              \
    {                                                                                              \
        return C_NAME(plan_##name)(rank, (const int[]){ UNWRAP N }, in, out, UNWRAP PASS flags);   \
    }

#define DEFINE_DFT_PLANNERS(name, OWN, PASS, FIELDS)                                               \
    DEFINE_PLANNERS(name, OWN, PASS, FIELDS)                                                       \
    DEFINE_FIXED_RANK(name, 1, (int n0), (n0), OWN, PASS)                                          \
    DEFINE_FIXED_RANK(name, 2, (int n0, int n1), (n0, n1), OWN, PASS)                              \
    DEFINE_FIXED_RANK(name, 3, (int n0, int n1, int n2), (n0, n1, n2), OWN, PASS)

/* Executing. */

#define DEFINE_EXECUTE(name, FAMILY)                                                               \
    DEFINE(void, execute_##name, void *plan, void *in, void *out)                                  \
    {                                                                                              \
        const struct planned *planned = plans_find(plan);                                          \
        struct cpu_run run = { 0 };                                                                \
        if (!planned || planned->job.family != FAMILY)                                             \
            serve_count_unsupported();                                                             \
        else if (serve_begin(&planned->job, in, out, &run))                                        \
            return;                                                                                \
        REAL(execute_##name)(plan, in, out);                                                       \
        serve_end(&run);                                                                           \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
DEFINE_DFT_PLANNERS(dft, (int sign,), (sign,), (.family = FAMILY_DFT, .sign = sign))
DEFINE_DFT_PLANNERS(dft_r2c, (), (), (.family = FAMILY_R2C))
DEFINE_DFT_PLANNERS(dft_c2r, (), (), (.family = FAMILY_C2R))
DEFINE_PLANNERS(r2r, (const int *kinds,), (kinds,), (.family = FAMILY_R2R, .kinds = kinds))
DEFINE_FIXED_RANK(r2r, 1, (int n0), (n0), (int k0,), (&k0,))
DEFINE_FIXED_RANK(r2r, 2, (int n0, int n1), (n0, n1), (int k0, int k1,), ((int[]){ k0, k1 },))
DEFINE_FIXED_RANK(r2r, 3, (int n0, int n1, int n2), (n0, n1, n2), (int k0, int k1, int k2,),
                  ((int[]){ k0, k1, k2 },))

DEFINE_EXECUTE(dft, FAMILY_DFT)
DEFINE_EXECUTE(dft_r2c, FAMILY_R2C)
DEFINE_EXECUTE(dft_c2r, FAMILY_C2R)
DEFINE_EXECUTE(r2r, FAMILY_R2R)
/* clang-format on */

DEFINE(void, execute, void *plan)
{
    const struct planned *planned = plans_find(plan);
    struct cpu_run run = { 0 };
    if (!planned)
        serve_count_unsupported();
    else if (serve_begin(&planned->job, planned->input, planned->output, &run))
        return;
    REAL(execute)(plan);
    serve_end(&run);
}

DEFINE(void, destroy_plan, void *plan)
{
    plans_remove(plan);
    REAL(destroy_plan)(plan);
}

DEFINE(void *, malloc, size_t bytes)
{
    void *memory = blocks_allocate(bytes);
    return memory ? memory : REAL(malloc)(bytes);
}

DEFINE(void *, alloc_real, size_t count)
{
    return C_NAME(malloc)(count * sizeof(SCALAR));
}

DEFINE(void *, alloc_complex, size_t count)
{
    return C_NAME(alloc_real)(2 * count);
}

DEFINE(void, free, void *memory)
{
    if (!blocks_free(memory))
        REAL(free)(memory);
}
