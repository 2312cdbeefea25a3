#include "gpu/worker/target.h"

#include <sys/mman.h>

void *target_map(const struct target *target, uint64_t bytes, struct fault *fault)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        fault_no_memory(fault);
        return NULL;
    }
    if (!target->backend->pin(target->device, memory, bytes, fault))
        return memory;
    munmap(memory, bytes);
    return NULL;
}

void target_unmap(const struct target *target, void *memory, uint64_t bytes)
{
    if (!memory)
        return;
    target->backend->unpin(target->device, memory);
    munmap(memory, bytes);
}
