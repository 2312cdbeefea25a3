/* The one-call form. */
#include <string.h>

#include "client/library/calls/client.h"
#include "client/library/calls/job.h"
#include "client/library/calls/public_spec.h"
#include "client/library/error.h"
#include "protocol/common/sizes.h"

/* Suits every type of sample, and a device's widest loads. */
#define OUTPUT_ALIGNMENT 256

struct order {
    struct spec spec;
    struct layout layout;
    struct arrays arrays;
};

/* The bytes of each side that lie in ordinary memory. */
struct unshared {
    uint64_t input, output;
};

/* A job that cannot be staged may be too much for the socket: `surplus` then says so. */
static int run_where_it_lies(fftd_client *client, const struct order *order, const void *input,
                             void *output, struct unshared *surplus)
{
    *surplus = (struct unshared){ 0 };
    int code = client_enter(client);
    if (code)
        return code;
    struct job *job =
        job_create(client, &order->spec, &order->layout, order->arrays, input, output);
    if (job) {
        struct request *request = &job->request;
        job->spec = &order->spec;
        struct handle *plan =
            plan_cache_find(&client->plan_cache, request, &order->spec, &order->layout);
        if (plan)
            dispatch_hold(request, HELD_SUBJECT, plan);
        request->may_use_ring = plan != NULL;
        code = loop_call(request);
        if (code == FAULT_TOO_LARGE && !client->pool.address.is_tcp &&
            request->output_received == 0 &&
            request_inline_bytes(request) > request->connection->pacer.inline_limit)
            *surplus =
                (struct unshared){ .input = request->input_bytes, .output = request->output_bytes };
        dispatch_destroy(request);
    }
    client_leave(client);
    return job ? code : error_latest()->code;
}

static int run_through_buffer(fftd_client *client, const struct order *order, const void *input,
                              void *output, struct unshared copied)
{
    uint64_t output_offset = input == output ? 0 : round_up(copied.input, OUTPUT_ALIGNMENT);
    void *memory;
    int code = fftd_alloc(client, output_offset + copied.output, &memory);
    if (code)
        return fault_set(error_latest(), code,
                         "the job is over the inline limit, and got no shared memory: %s",
                         fftd_last_error());
    char *result = (char *)memory + output_offset;
    if (copied.input)
        memcpy(memory, input, copied.input);
    struct unshared none;
    code = run_where_it_lies(client, order, copied.input ? memory : input,
                             copied.output ? result : output, &none);
    if (!code && copied.output)
        memcpy(output, result, copied.output);
    fftd_free(client, memory);
    return code;
}

int fftd_run(fftd_client *client, const struct fftd_spec *spec, const void *input, void *output)
{
    struct order order;
    struct unshared surplus;
    int code = public_spec_read(spec, &order.spec, &order.layout, &order.arrays);
    if (code)
        return code;
    code = run_where_it_lies(client, &order, input, output, &surplus);
    if (surplus.input || surplus.output)
        code = run_through_buffer(client, &order, input, output, surplus);
    return code;
}
