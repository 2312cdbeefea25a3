/* Keeps samples in ordinary memory on the socket, for tests of that path. A program that uses it
 * gets its own memfd_create(), which libfftd then calls too. */
#ifndef TESTS_LIBRARY_NO_STAGING_H
#define TESTS_LIBRARY_NO_STAGING_H

#include "tests/library/support.h"

/* While it is set, no client of this process can make a staging buffer. */
void no_staging_set(bool is_set);

/* A CLIENT_TEST during which it is set. */
#define INLINE_CASE(name)                                                                          \
    cmocka_unit_test_setup_teardown(name, no_staging_connect, no_staging_close)
int no_staging_connect(void **state);
int no_staging_close(void **state);

#endif
