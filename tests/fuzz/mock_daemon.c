#include "tests/fuzz/mock_daemon.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "protocol/common/text.h"
#include "protocol/fields.h"
#include "protocol/frame.h"

#define MOST_OPEN 64
#define NS_PER_S 1000000000

struct open_request {
    uint64_t id, bytes_due;
    bool is_hello, is_watch;
};

static struct choices *choices;
static int listener = -1, peer = -1;
static msgpack_zone *zone;
static uint64_t now_ns;
static struct open_request requests[MOST_OPEN];
static unsigned request_count;
static uint64_t next_sequence; /* of jobs on device arrays */
/* After part of a frame, or word that the daemon is leaving, the library may wait for its end. */
static bool must_leave;

const char *mock_begin(struct choices *given)
{
    if (listener < 0) {
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        snprintf(address.sun_path, sizeof address.sun_path, "%s", private_socket_path());
        listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
        CHECK(!bind(listener, (struct sockaddr *)&address, sizeof address) &&
              !listen(listener, 64));
        zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    }
    choices = given;
    now_ns = NS_PER_S;
    return private_socket_path();
}

static void hang_up(void)
{
    if (peer >= 0)
        close(peer);
    peer = -1;
    request_count = 0;
    next_sequence = 0;
    must_leave = false;
}

void mock_end(void)
{
    do
        hang_up();
    while ((peer = accept(listener, NULL, NULL)) >= 0);
}

static bool has_op(const struct frame *frame, const char *name)
{
    const msgpack_object *op = frame_find(&frame->map, "op");
    return op && text_equals(op->via.str.ptr, op->via.str.size, name);
}

/* A number may come again after a `busy`, but none may be left out. */
static void check_sequence(uint64_t sequence)
{
    CHECK(sequence <= next_sequence);
    next_sequence += sequence == next_sequence;
}

/* Requests are so small that each is whole in the socket. */
static void read_requests(void)
{
    static char input[FRAME_MAX_MAP_BYTES];
    size_t held = 0, length;
    ssize_t count;
    while ((count = recv(peer, input + held, sizeof input - held, MSG_DONTWAIT)) > 0)
        held += (size_t)count;
    struct frame frame;
    struct fault fault;
    for (size_t at = 0; at < held; at += FRAME_PREFIX_BYTES + length + frame.bytes) {
        CHECK(!frame_map_length(input + at, &length, &fault));
        CHECK(!frame_decode(input + at + FRAME_PREFIX_BYTES, length, zone, &frame, &fault));
        CHECK(frame.has_id && request_count < MOST_OPEN);
        bool is_job = has_op(&frame, "run") || has_op(&frame, "push") || has_op(&frame, "copy");
        bool is_inline =
            is_job && !frame_find(&frame.map, "output") && !frame_find(&frame.map, "device_output");
        if (frame_find(&frame.map, "sequence") && !has_op(&frame, "push"))
            check_sequence(frame_find_u64(&frame.map, "sequence"));
        requests[request_count++] =
            (struct open_request){ frame.id, is_inline ? MOCK_RESULT_BYTES : 0,
                                   has_op(&frame, "hello"), has_op(&frame, "watch") };
    }
    if (count == 0)
        hang_up();
}

static void put(const void *bytes, size_t size)
{
    send(peer, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* A map of the request's id, and then of pairs as the input spells them. */
static void put_raw_reply(uint64_t id)
{
    uint8_t head[] = {
        (uint8_t)(0x81 + choose(choices, 8)), 0xa2, 'i', 'd', 0xcd, (uint8_t)(id >> 8), (uint8_t)id
    };
    size_t size;
    const uint8_t *pairs = choose_bytes(choices, &size);
    put(&(uint32_t){ (uint32_t)(sizeof head + size) }, FRAME_PREFIX_BYTES);
    put(head, sizeof head);
    put(pairs, size);
    must_leave = true;
}

static void write_numbers(struct writer *writer, const char *map, const char *one,
                          const char *other)
{
    if (map)
        writer_begin_map(writer, map);
    writer_u64(writer, one, choose_edge(choices));
    writer_u64(writer, other, choose_edge(choices));
    if (map)
        writer_end(writer);
}

enum manner {
    RIGHTLY,
    IN_PART,
    WITH_ERROR,
    WITH_FAREWELL,
    WITH_NUMBERS,
    WITH_OTHER_SIZE,
    RAW,
    MANNERS
};

/* Returns whether that was its last frame. */
static bool answer(struct open_request *request, enum manner manner)
{
    static const char samples[256];
    if (manner == RAW) {
        put_raw_reply(request->id);
        return !choose(choices, 2);
    }
    struct writer writer = { 0 };
    uint64_t bytes = request->bytes_due;
    writer_begin_frame(&writer, manner == WITH_FAREWELL ? NULL : &request->id);
    if (request->is_hello) {
        writer_u64(&writer, "protocol", PROTOCOL_VERSION);
        writer_begin_array(&writer, "features");
        if (manner != WITH_OTHER_SIZE)
            writer_text(&writer, NULL, "device_arrays");
        writer_end(&writer);
    }
    if (manner == IN_PART) {
        bytes = choose(choices, (unsigned)bytes + 1);
        request->bytes_due -= bytes;
        writer_bool(&writer, "more", true);
    } else if (manner == WITH_ERROR || manner == WITH_FAREWELL) {
        bytes = 0;
        struct fault fault = { 1 + (int)choose(choices, FAULT_CODE_COUNT - 1), "no" };
        writer_error(&writer, &fault);
        must_leave |= fault.code == FAULT_DEVICE_LOST || fault.code == FAULT_STOPPING;
    } else if (manner == WITH_NUMBERS) {
        write_numbers(&writer, "limits", "jobs", "inline_bytes");
        write_numbers(&writer, "timing", "queue_ns", "compute_ns");
        write_numbers(&writer, NULL, "first", "count");
    } else if (manner == WITH_OTHER_SIZE) {
        bytes = choose(choices, sizeof samples);
        writer_u64(&writer, "count", choose_edge(choices));
    }
    writer_u64(&writer, "bytes", bytes);
    CHECK(writer_end_frame(&writer));
    put(writer.data, writer.size);
    put(samples, bytes);
    writer_release(&writer);
    return manner != IN_PART;
}

/* False if it has nothing to do. */
static bool step(void)
{
    if (peer < 0 && (peer = accept(listener, NULL, NULL)) < 0)
        return false;
    read_requests();
    unsigned mishap = choose(choices, 64);
    if (mishap == 63) {
        size_t size;
        const uint8_t *bytes = choose_bytes(choices, &size);
        put(bytes, size);
        must_leave = true;
    }
    if (peer < 0 || mishap == 62) {
        hang_up();
        return true;
    }
    bool is_scripted = choices->left > 0;
    unsigned index = request_count ? choose(choices, request_count) : 0;
    while (!is_scripted && index < request_count && requests[index].is_watch)
        index++;
    if (index == request_count) {
        bool leaves = must_leave;
        if (leaves)
            hang_up();
        return leaves;
    }
    if (answer(&requests[index], choose_rarely(choices, 2) ? choose(choices, MANNERS) : RIGHTLY))
        memmove(requests + index, requests + index + 1,
                (--request_count - index) * sizeof *requests);
    return true;
}

int mock_ppoll(struct pollfd *watched, nfds_t count, const struct timespec *span,
               const sigset_t *signals)
{
    (void)signals;
    bool has_acted = step();
    int ready = poll(watched, count, 0);
    if (!has_acted && ready == 0) {
        bool library_waits_for_nothing = !span;
        CHECK(!library_waits_for_nothing);
        now_ns += (uint64_t)span->tv_sec * NS_PER_S + (uint64_t)span->tv_nsec;
    }
    return ready;
}

int mock_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    now_ns += 1000;
    *now = (struct timespec){ (time_t)(now_ns / NS_PER_S), (long)(now_ns % NS_PER_S) };
    return 0;
}
