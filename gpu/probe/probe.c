#include "gpu/probe/probe.h"

#include <sys/mman.h>

#include "gpu/probe/stopwatch.h"
#include "protocol/common/sizes.h"

/* Each far exceeds the caches on its side. */
#define GPU_ARRAY_BYTES (1024 * MIB)
#define HOST_ARRAY_BYTES (256 * MIB)

struct probe {
    struct stopwatch watch;
    uint64_t link_bytes, device_bytes;
    char *host; /* the source of uploads, then the target of downloads */
    bool is_pinned;
    void *source, *target;
    struct bandwidth_test bandwidth_test;
};

static void copy(const struct probe *probe, enum queue queue, void *target, const void *source,
                 uint64_t bytes)
{
    struct device_copy rows = { target, source, bytes, 1, bytes, bytes };
    probe->watch.backend->copy(probe->watch.device, queue, &rows);
}

static void upload(void *context)
{
    const struct probe *probe = context;
    copy(probe, QUEUE_UPLOAD, probe->source, probe->host, probe->link_bytes);
}

static void download(void *context)
{
    const struct probe *probe = context;
    copy(probe, QUEUE_DOWNLOAD, probe->host + probe->link_bytes, probe->target, probe->link_bytes);
}

static void copy_both_ways(void *context)
{
    struct probe *probe = context;
    stopwatch_join(&probe->watch, QUEUE_DOWNLOAD, QUEUE_UPLOAD);
    upload(probe);
    download(probe);
    stopwatch_join(&probe->watch, QUEUE_UPLOAD, QUEUE_DOWNLOAD);
}

static void copy_on_device(void *context)
{
    const struct probe *probe = context;
    copy(probe, QUEUE_COMPUTE, probe->target, probe->source, probe->device_bytes);
}

static void run_bandwidth_test(void *context)
{
    const struct probe *probe = context;
    probe->watch.backend->bandwidth_test(probe->watch.device, QUEUE_COMPUTE,
                                         &probe->bandwidth_test);
}

/* Memory that holds only zeros can be faster than real data. */
static void fill(const struct probe *probe)
{
    uint32_t state = 1;
    for (uint64_t i = 0; i < probe->link_bytes / sizeof(float); i++) {
        state = state * 1664525 + 1013904223;
        ((float *)probe->host)[i] = (float)state / (float)UINT32_MAX;
    }
    for (uint64_t done = 0; done < probe->device_bytes; done += probe->link_bytes)
        copy(probe, QUEUE_COMPUTE, (char *)probe->source + done, probe->host, probe->link_bytes);
}

static int allocate(struct probe *probe)
{
    struct stopwatch *watch = &probe->watch;
    uint64_t most = power_of_two_below(watch->info.memory_bytes / 16);
    probe->device_bytes = smaller(watch->info.is_host ? HOST_ARRAY_BYTES : GPU_ARRAY_BYTES, most);
    probe->link_bytes = smaller(HOST_ARRAY_BYTES, probe->device_bytes);
    /* Shared, like the clients' buffers. */
    void *host = mmap(NULL, 2 * probe->link_bytes, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (host == MAP_FAILED)
        return fault_no_memory(&watch->fault);
    probe->host = host;
    probe->is_pinned =
        !watch->backend->pin(watch->device, host, 2 * probe->link_bytes, &watch->fault);
    if (probe->is_pinned && !watch->backend->allocate(watch->device, probe->device_bytes,
                                                      &probe->source, &watch->fault))
        watch->backend->allocate(watch->device, probe->device_bytes, &probe->target, &watch->fault);
    return watch->fault.code;
}

static void release(struct probe *probe)
{
    struct stopwatch *watch = &probe->watch;
    if (probe->target)
        watch->backend->release(watch->device, probe->target);
    if (probe->source)
        watch->backend->release(watch->device, probe->source);
    if (probe->is_pinned)
        watch->backend->unpin(watch->device, probe->host);
    if (probe->host)
        munmap(probe->host, 2 * probe->link_bytes);
    stopwatch_close(watch);
}

static void measure(struct probe *probe, struct ceilings *ceilings)
{
    struct stopwatch *watch = &probe->watch;
    double link = (double)probe->link_bytes, array = (double)probe->device_bytes;
    fill(probe);
    ceilings->info = watch->info;
    ceilings->device_copy = 2 * array / stopwatch_time(watch, QUEUE_COMPUTE, copy_on_device, probe);
    ceilings->up = link / stopwatch_time(watch, QUEUE_UPLOAD, upload, probe);
    ceilings->down = link / stopwatch_time(watch, QUEUE_DOWNLOAD, download, probe);
    ceilings->each_way = link / stopwatch_time(watch, QUEUE_UPLOAD, copy_both_ways, probe);
    for (uint32_t kind = 0; kind < BANDWIDTH_KIND_COUNT; kind++) {
        for (unsigned width = 0; width < PROBE_WIDTHS; width++) {
            probe->bandwidth_test =
                (struct bandwidth_test){ kind, probe_width(width), probe->source, probe->target,
                                         probe->device_bytes };
            ceilings->kernels[kind][width] =
                (kind == BANDWIDTH_SCALE ? 2 : 1) * array /
                stopwatch_time(watch, QUEUE_COMPUTE, run_bandwidth_test, probe);
        }
    }
}

int probe_device(const struct backend *backend, unsigned index, struct ceilings *ceilings,
                 struct fault *fault)
{
    struct probe probe = { 0 };
    if (!stopwatch_open(&probe.watch, backend, index) && !allocate(&probe))
        measure(&probe, ceilings);
    release(&probe);
    *fault = probe.watch.fault;
    return fault->code;
}
