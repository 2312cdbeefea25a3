/* Preloaded, it gives all cores to a program whose real transforms use one: the CPU's best. */
#include <dlfcn.h>
#include <fftw3.h>

#include "protocol/common/cores.h"

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static void use_all_cores(void)
{
    fftw_init_threads();
    fftw_plan_with_nthreads((int)cores_usable());
}

fftw_plan fftw_plan_dft_r2c(int rank, const int *n, double *in, fftw_complex *out, unsigned flags)
{
    use_all_cores();
    return REAL(fftw_plan_dft_r2c)(rank, n, in, out, flags);
}

fftw_plan fftw_plan_dft_c2r(int rank, const int *n, fftw_complex *in, double *out, unsigned flags)
{
    use_all_cores();
    return REAL(fftw_plan_dft_c2r)(rank, n, in, out, flags);
}

/* It would make the planner forget its threads. */
void fftw_cleanup(void)
{
}
