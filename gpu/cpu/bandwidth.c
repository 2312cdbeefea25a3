#include "gpu/cpu/compute.h"
#include "gpu/cpu/team.h"

/* The accesses are volatile, so that the compiler neither widens nor drops them. */
#define DEFINE_BANDWIDTH(bytes)                                                                    \
    static void test_##bytes(const void *context, uint64_t begin, uint64_t end)                    \
    {                                                                                              \
        typedef float floats __attribute__((vector_size(bytes)));                                  \
        const struct bandwidth_test test = *(const struct bandwidth_test *)context;                \
        floats value = { 1 };                                                                      \
        for (uint64_t i = begin; i < end; i++) {                                                   \
            if (test.kind != BANDWIDTH_WRITE)                                                      \
                value = ((const volatile floats *)test.source)[i];                                 \
            if (test.kind != BANDWIDTH_READ)                                                       \
                ((volatile floats *)test.target)[i] = value * 0.7F;                                \
        }                                                                                          \
    }
DEFINE_BANDWIDTH(4)
DEFINE_BANDWIDTH(8)
DEFINE_BANDWIDTH(16)

void cpu_bandwidth_test(const struct bandwidth_test *test)
{
    team_work *work = test->width == 4 ? test_4 : test->width == 8 ? test_8 : test_16;
    team_run(work, test, test->bytes / test->width, test->bytes);
}
