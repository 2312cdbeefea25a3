#include "tests/fuzz/supplies.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/spec_codec.h"
#include "protocol/spec_text.h"
#include "tests/fuzz/support.h"

static void *share(size_t bytes, int *descriptor)
{
    *descriptor = memfd_create("shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    CHECK(*descriptor >= 0 && TEMP_FAILURE_RETRY(fallocate(*descriptor, 0, 0, (off_t)bytes)) == 0);
    CHECK(fcntl(*descriptor, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static uint64_t finish(struct talk *talk, uint64_t bytes, int descriptor)
{
    uint64_t id = talk->request_count - 1;
    talk_send(talk, bytes, descriptor);
    talk_settle(talk);
    CHECK(!talk->requests[id].has_failed);
    return id;
}

int supply_ring(struct talk *talk)
{
    int descriptor;
    talk->ring = share(sizeof *talk->ring, &descriptor);
    talk->ring->daemon_sleeps = talk->ring->client_sleeps = 1;
    talk_begin(talk, "ring");
    finish(talk, 0, descriptor);
    return descriptor;
}

uint64_t supply_buffer(struct talk *talk, size_t bytes, char **memory)
{
    int descriptor;
    *memory = share(bytes, &descriptor);
    talk_begin_handle(talk, "buffer");
    uint64_t handle = finish(talk, 0, descriptor);
    close(descriptor);
    return handle;
}

uint64_t supply_array(struct talk *talk, uint32_t dtype, uint64_t count)
{
    talk_begin_handle(talk, "array");
    writer_text(&talk->writer, "dtype", dtype_names[dtype]);
    writer_u64s(&talk->writer, "shape", &count, 1);
    return finish(talk, dtype_array_bytes(dtype, count), -1);
}

static void begin_with_spec(struct talk *talk, const char *op, const char *text)
{
    struct spec spec;
    struct layout layout;
    struct fault fault;
    CHECK(!spec_parse(text, &spec, &layout, &fault));
    talk_begin_handle(talk, op);
    spec_encode(&spec, &talk->writer);
}

uint64_t supply_plan(struct talk *talk, const char *spec)
{
    begin_with_spec(talk, "plan", spec);
    return finish(talk, 0, -1);
}

uint64_t supply_stream(struct talk *talk, const char *spec, uint64_t filter, uint64_t tuning)
{
    begin_with_spec(talk, "stream", spec);
    if (filter)
        writer_u64(&talk->writer, "filter", filter);
    if (tuning)
        writer_u64(&talk->writer, "tuning", tuning);
    return finish(talk, 0, -1);
}
