/* What `fftd --probe` prints. */
#include "gpu/engine.h"
#include "gpu/module.h"
#include "gpu/probe/probe.h"

static void print_rate(FILE *stream, const char *name, double bytes_per_second)
{
    fprintf(stream, "  %-32s %9.1f GB/s\n", name, bytes_per_second / 1e9);
}

static void print_ceilings(FILE *stream, unsigned index, const struct ceilings *ceilings)
{
    static const char *const names[BANDWIDTH_KIND_COUNT] = { "read", "write", "scale" };
    fprintf(stream, "Device %u: %s\n", index, ceilings->info.name);
    print_rate(stream, "up", ceilings->up);
    print_rate(stream, "down", ceilings->down);
    print_rate(stream, "both at once, each way", ceilings->each_way);
    print_rate(stream, "device copy", ceilings->device_copy);
    for (int kind = 0; kind < BANDWIDTH_KIND_COUNT; kind++) {
        for (unsigned width = 0; width < PROBE_WIDTHS; width++) {
            char name[40];
            snprintf(name, sizeof name, "%s, %u bytes an access", names[kind], probe_width(width));
            print_rate(stream, name, ceilings->kernels[kind][width]);
        }
    }
}

int engine_probe(const struct engine_options *options, FILE *stream, struct fault *fault)
{
    const struct backend *backend;
    unsigned available;
    if (module_load(options->backend, &backend, fault) ||
        backend->start(options->cpu_threads, &available, fault))
        return fault->code;
    unsigned count = options->device_count ? options->device_count : available;
    int code = 0;
    for (unsigned i = 0; i < count && !code; i++) {
        unsigned index = i;
        struct ceilings ceilings;
        if (options->device_count)
            code = module_find_device(backend, options->devices[i], available, &index, fault);
        if (!code)
            code = probe_device(backend, index, &ceilings, fault);
        if (!code)
            print_ceilings(stream, index, &ceilings);
    }
    if (!code)
        fputs("Device rates count the bytes read plus the bytes written.\n", stream);
    backend->stop();
    return code;
}
