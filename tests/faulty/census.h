/* A set of addresses, for any threads, that takes no lock and allocates nothing. */
#ifndef TESTS_FAULTY_CENSUS_H
#define TESTS_FAULTY_CENSUS_H

#include <stdbool.h>

void census_add(const void *address);
/* Whether it was there. */
bool census_remove(const void *address);

#endif
