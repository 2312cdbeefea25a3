/* Fortran's arguments in C's terms. Each result is from malloc(), and NULL if that fails. */
#ifndef CLIENT_FFTW_FORTRAN_H
#define CLIENT_FFTW_FORTRAN_H

#include "client/fftw/problem.h"

int *fortran_reverse(int count, const int *values);
struct iodim *fortran_join(int count, const int *n, const int *input_strides,
                           const int *output_strides);

#endif
