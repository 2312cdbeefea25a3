#include "tests/bench/programs/check.h"

#include <inttypes.h>
#include <stdio.h>

struct check *check_create(const struct workload *workload)
{
    if (workload->spec.transform == FFTD_CONVOLVE)
        return check_convolutions_create(workload);
    return (workload->spec.frame ? check_spectra_create : check_transforms_create)(workload);
}

void check_print(const struct check *check)
{
    printf("\"checked\": %" PRIu64 ", \"worst_error\": %.3g", check->checked, check->worst_error);
}
