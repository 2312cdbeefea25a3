#define C_NAME(name) fftwf_##name
#define FORTRAN_NAME(name) sfftw_##name##_
#define REAL_PREFIX "fftwf_"
#define REAL_SONAME "libfftw3f.so.3"
#define SCALAR float

#include "client/fftw/c_calls.h"
#include "client/fftw/fortran_calls.h"
