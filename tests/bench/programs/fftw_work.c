#include "tests/bench/programs/fftw_work.h"

#include "tests/bench/programs/program.h"

void *fftw_work_allocate(uint64_t bytes)
{
    void *memory = fftwf_malloc(bytes);
    if (!memory)
        program_fail("fftwf_malloc failed");
    return memory;
}

fftwf_plan fftw_work_require(fftwf_plan plan)
{
    if (!plan)
        program_fail("FFTW made no plan");
    return plan;
}
