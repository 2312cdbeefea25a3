#define C_NAME(name) fftw_##name
#define FORTRAN_NAME(name) dfftw_##name##_
#define REAL_PREFIX "fftw_"
#define REAL_SONAME "libfftw3.so.3"
#define SCALAR double

#include "client/fftw/c_calls.h"
#include "client/fftw/fortran_calls.h"
