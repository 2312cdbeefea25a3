#include "client/library/connection/hello.h"

#include "client/library/connection/connection.h"
#include "protocol/common/macros.h"
#include "protocol/common/text.h"

struct hello {
    struct request request;
    const char *name, *token;
    uint64_t protocol, job_limit, inline_limit;
    unsigned features;
};

static void write_hello(const struct request *request, struct writer *writer)
{
    const struct hello *hello = (const struct hello *)request;
    writer_text(writer, "name", hello->name);
    if (hello->token)
        writer_text(writer, "token", hello->token);
    writer_u64(writer, "protocol", PROTOCOL_VERSION);
}

static unsigned read_features(const msgpack_object *list)
{
    static const struct {
        const char *name;
        enum feature feature;
    } known[] = { { "ring", FEATURE_RING },
                  { "wrap", FEATURE_WRAP },
                  { "duplex", FEATURE_DUPLEX },
                  { "device_arrays", FEATURE_DEVICE_ARRAYS } };
    unsigned features = 0;
    uint32_t count = list && list->type == MSGPACK_OBJECT_ARRAY ? list->via.array.size : 0;
    for (uint32_t i = 0; i < count; i++) {
        const msgpack_object *name = &list->via.array.ptr[i];
        for (size_t k = 0; k < COUNT_OF(known) && name->type == MSGPACK_OBJECT_STR; k++)
            if (text_equals(name->via.str.ptr, name->via.str.size, known[k].name))
                features |= known[k].feature;
    }
    return features;
}

static void read_hello(struct request *request, const struct frame *frame)
{
    struct hello *hello = (struct hello *)request;
    if (request->reply_begun)
        return;
    const msgpack_object *limits = frame_find(&frame->map, "limits");
    hello->protocol = frame_find_u64(&frame->map, "protocol");
    hello->job_limit = frame_find_u64(limits, "jobs");
    hello->inline_limit = frame_find_u64(limits, "inline_bytes");
    hello->features = read_features(frame_find(&frame->map, "features"));
    /* Only a token tells of TCP, over which no memory is shared whatever the peer says. */
    if (hello->token)
        hello->features &= FEATURE_DUPLEX | FEATURE_DEVICE_ARRAYS;
}

static const struct request_kind hello_kind = {
    .op = "hello",
    .size = sizeof(struct hello),
    .write = write_hello,
    .read = read_hello,
};

struct request *hello_create(struct connection *connection, const char *name, const char *token)
{
    struct hello *hello = (struct hello *)request_create(connection, &hello_kind);
    if (!hello)
        return NULL;
    hello->name = name;
    hello->token = token;
    return &hello->request;
}

int hello_accept(struct request *request)
{
    const struct hello *hello = (const struct hello *)request;
    if (request->fault.code)
        return request->fault.code;
    if (hello->protocol < PROTOCOL_VERSION)
        return fault_set(&request->fault, FAULT_PROTOCOL,
                         "hello: the peer does not speak version %d of fftd's protocol",
                         PROTOCOL_VERSION);
    pacer_set_limits(&request->connection->pacer, hello->job_limit, hello->inline_limit);
    request->connection->features = hello->features;
    return 0;
}
