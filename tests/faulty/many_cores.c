/* Preloaded, it makes a process believe in four cores, so that its polling runs on any machine. */
#include <sched.h>

__attribute__((visibility("default"))) int sched_getaffinity(pid_t pid, size_t cpusetsize,
                                                             cpu_set_t *cpuset)
{
    (void)pid;
    CPU_ZERO_S(cpusetsize, cpuset);
    for (size_t core = 0; core < 4; core++)
        CPU_SET_S(core, cpusetsize, cpuset);
    return 0;
}
