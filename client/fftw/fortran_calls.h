/* FFTW's legacy Fortran calls, included after c_calls.h. FFTW's own versions bypass its C
 * functions, so they must be replaced too.
 *
 * All arguments come by reference. Sizes and kinds are listed with the fastest axis first, and are
 * reversed. Guru dimensions carry their strides and keep their order, but FFTW still reverses their
 * kinds. */
#include <stdlib.h>

#include "client/fftw/fortran.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */

#define SUBROUTINE(name, ...) EXPORT(void, FORTRAN_NAME(name), (__VA_ARGS__))
#define INT const int *
#define FLAGS const unsigned *flags

/* OWN and PASS are as in c_calls.h. KINDS is the count of kinds and their array. */
#define FORTRAN_PLANNERS(name, OWN, PASS, KINDS)                                                   \
    SUBROUTINE(plan_##name, void **plan, INT rank, INT n, void *in, void *out, UNWRAP OWN FLAGS)   \
    {                                                                                              \
        int *sizes = fortran_reverse(*rank, n), *kinds = fortran_reverse KINDS;                    \
        *plan = sizes && kinds ? C_NAME(plan_##name)(*rank, sizes, in, out, UNWRAP PASS flags[0])  \
                               : NULL;                                                             \
        free(sizes);                                                                               \
        free(kinds);                                                                               \
    }                                                                                              \
    SUBROUTINE(plan_many_##name, void **plan, INT rank, INT n, INT howmany, void *in, INT inembed, \
               INT istride, INT idist, void *out, INT onembed, INT ostride, INT odist,             \
               UNWRAP OWN FLAGS)                                                                   \
    {                                                                                              \
        int *sizes = fortran_reverse(*rank, n), *kinds = fortran_reverse KINDS;                    \
        int *input = fortran_reverse(*rank, inembed), *output = fortran_reverse(*rank, onembed);   \
        *plan = NULL;                                                                              \
        if (sizes && kinds && input && output)                                                     \
            *plan = C_NAME(plan_many_##name)(*rank, sizes, *howmany, in, input, *istride, *idist,  \
                                             out, output, *ostride, *odist, UNWRAP PASS flags[0]); \
        free(sizes);                                                                               \
        free(kinds);                                                                               \
        free(input);                                                                               \
        free(output);                                                                              \
    }                                                                                              \
    SUBROUTINE(plan_guru_##name, void **plan, INT rank, INT n, INT is, INT os, INT batch_rank,     \
               INT batch_n, INT batch_is, INT batch_os, void *in, void *out, UNWRAP OWN FLAGS)     \
    {                                                                                              \
        struct iodim *dims = fortran_join(*rank, n, is, os);                                       \
        struct iodim *batch = fortran_join(*batch_rank, batch_n, batch_is, batch_os);              \
        int *kinds = fortran_reverse KINDS;                                                        \
        *plan = NULL;                                                                              \
        if (dims && batch && kinds)                                                                \
            *plan = C_NAME(plan_guru_##name)(*rank, dims, *batch_rank, batch, in, out,             \
                                             UNWRAP PASS flags[0]);                                \
        free(dims);                                                                                \
        free(batch);                                                                               \
        free(kinds);                                                                               \
    }                                                                                              \
    SUBROUTINE(execute_##name, void *const *plan, void *in, void *out)                             \
    {                                                                                              \
        C_NAME(execute_##name)(*plan, in, out);                                                    \
    }

#define FORTRAN_FIXED_RANK(name, SIZES, N, OWN, PASS)                                              \
    SUBROUTINE(plan_##name, void **plan, UNWRAP SIZES, void *in, void *out, UNWRAP OWN FLAGS)      \
    {                                                                                              \
        *plan = C_NAME(plan_##name)(UNWRAP N, in, out, UNWRAP PASS flags[0]);                      \
    }

#define FORTRAN_DFT_PLANNERS(name, OWN, PASS)                                                      \
    FORTRAN_PLANNERS(name, OWN, PASS, (0, NULL))                                                   \
    FORTRAN_FIXED_RANK(name##_1d, (INT n0), (*n0), OWN, PASS)                                      \
    FORTRAN_FIXED_RANK(name##_2d, (INT n0, INT n1), (*n1, *n0), OWN, PASS)                         \
    FORTRAN_FIXED_RANK(name##_3d, (INT n0, INT n1, INT n2), (*n2, *n1, *n0), OWN, PASS)

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
FORTRAN_DFT_PLANNERS(dft, (INT sign,), (*sign,))
FORTRAN_DFT_PLANNERS(dft_r2c, (), ())
FORTRAN_DFT_PLANNERS(dft_c2r, (), ())
FORTRAN_PLANNERS(r2r, (INT kind,), (kinds,), (*rank, kind))
FORTRAN_FIXED_RANK(r2r_1d, (INT n0), (*n0), (INT k0,), (*k0,))
FORTRAN_FIXED_RANK(r2r_2d, (INT n0, INT n1), (*n1, *n0), (INT k0, INT k1,), (*k1, *k0,))
FORTRAN_FIXED_RANK(r2r_3d, (INT n0, INT n1, INT n2), (*n2, *n1, *n0), (INT k0, INT k1, INT k2,),
                   (*k2, *k1, *k0,))
/* clang-format on */

SUBROUTINE(execute, void *const *plan)
{
    C_NAME(execute)(*plan);
}

SUBROUTINE(destroy_plan, void *const *plan)
{
    C_NAME(destroy_plan)(*plan);
}
