#include "client/fftw/fortran.h"

#include <stdlib.h>

static void *allocate(int count, size_t each)
{
    return calloc(count > 0 ? (size_t)count : 1, each);
}

int *fortran_reverse(int count, const int *values)
{
    int *reversed = allocate(count, sizeof *reversed);
    for (int i = 0; reversed && i < count; i++)
        reversed[i] = values[count - 1 - i];
    return reversed;
}

struct iodim *fortran_join(int count, const int *n, const int *input_strides,
                           const int *output_strides)
{
    struct iodim *dims = allocate(count, sizeof *dims);
    for (int i = 0; dims && i < count; i++)
        dims[i] = (struct iodim){ n[i], input_strides[i], output_strides[i] };
    return dims;
}
