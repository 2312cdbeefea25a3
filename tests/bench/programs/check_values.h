/* Checks results in single precision against a table of all their values. */
#ifndef BENCH_CHECK_VALUES_H
#define BENCH_CHECK_VALUES_H

#include "tests/bench/programs/check.h"

struct expected_values {
    uint64_t first_buffer; /* those before it get no result */
    uint64_t count;        /* in each result */
    double *values;        /* [result][count] */
};

/* Takes over `expected.values`, which came from program_allocate(). */
struct check *check_values_create(const struct workload *workload, struct expected_values expected);

#endif
