#include "gpu/cpu/compute.h"
#include "gpu/cpu/team.h"

/* The accesses are volatile, so that the compiler neither widens nor drops them. */
#define DEFINE_DRILL(bytes)                                                                        \
    static void drill_##bytes(const void *context, uint64_t begin, uint64_t end)                   \
    {                                                                                              \
        typedef float floats __attribute__((vector_size(bytes)));                                  \
        const struct drill drill = *(const struct drill *)context;                                 \
        floats value = { 1 };                                                                      \
        for (uint64_t i = begin; i < end; i++) {                                                   \
            if (drill.kind != DRILL_WRITE)                                                         \
                value = ((const volatile floats *)drill.source)[i];                                \
            if (drill.kind != DRILL_READ)                                                          \
                ((volatile floats *)drill.target)[i] = value * 0.7F;                               \
        }                                                                                          \
    }
DEFINE_DRILL(4)
DEFINE_DRILL(8)
DEFINE_DRILL(16)

void cpu_drill(const struct drill *drill)
{
    team_work *work = drill->width == 4 ? drill_4 : drill->width == 8 ? drill_8 : drill_16;
    team_run(work, drill, drill->bytes / drill->width, drill->bytes);
}
