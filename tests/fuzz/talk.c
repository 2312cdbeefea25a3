#include "tests/fuzz/talk.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "tests/fuzz/support.h"

#define UNRULY_PATIENCE_MS 10

void talk_open(struct talk *talk, int socket)
{
    CHECK(socket >= 0);
    *talk = (struct talk){ .socket = socket, .zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE) };
}

void talk_close(struct talk *talk)
{
    close(talk->socket);
    if (talk->ring)
        munmap(talk->ring, sizeof *talk->ring);
    msgpack_zone_free(talk->zone);
    writer_release(&talk->writer);
}

static void take_progress(const struct talk *talk, struct passage *passage,
                          const struct frame *frame)
{
    uint64_t consumed = frame_find_u64(&frame->map, "consumed");
    uint64_t ready = frame_find_u64(&frame->map, "ready");
    if (!talk->is_unruly) {
        CHECK(frame->more && (passage->input_wrap || passage->output_wrap));
        CHECK(consumed >= passage->consumed && ready >= passage->ready);
    }
    if (!talk->is_unruly && !passage->is_meddled) {
        CHECK(consumed <= passage->written);
        CHECK(ready - passage->taken <= passage->output_wrap);
    }
    passage->consumed = consumed;
    passage->ready = ready;
}

static void take_reply(struct talk *talk, const struct frame *frame)
{
    struct fault fault;
    int code = frame_error(frame, &fault);
    if (code) {
        check_fault(&fault);
        CHECK(fault_is_on_wire(code) && code != FAULT_FAILED && !frame->more);
    }
    if (talk->ring && frame_find(&frame->map, "wake"))
        return;
    if (!frame->has_id || frame->id >= talk->request_count) {
        CHECK(talk->is_unruly);
        return;
    }
    struct sent *request = &talk->requests[frame->id];
    CHECK(talk->is_unruly || !request->is_answered);
    request->bytes_received += frame->bytes;
    request->is_answered = !frame->more;
    request->has_failed = code != 0;
    request->was_busy = code == FAULT_BUSY;
    struct passage *passage = &request->passage;
    if (frame_find(&frame->map, "consumed"))
        take_progress(talk, passage, frame);
    if (talk->is_unruly || code || frame->more)
        return;
    CHECK(request->bytes_due == TALK_ANY_BYTES || request->bytes_received == request->bytes_due);
    if (passage->input_wrap && !passage->is_meddled)
        CHECK(passage->written == passage->input_bytes);
}

static void receive(struct talk *talk)
{
    ssize_t count =
        recv(talk->socket, talk->input + talk->held, sizeof talk->input - talk->held, MSG_DONTWAIT);
    talk->has_ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    talk->held += count > 0 ? (size_t)count : 0;
    size_t at = 0, length;
    for (struct fault fault;; at += FRAME_PREFIX_BYTES + length) {
        uint64_t skipped = smaller(talk->samples_left, talk->held - at);
        talk->samples_left -= skipped;
        at += skipped;
        if (talk->held - at < FRAME_PREFIX_BYTES)
            break;
        CHECK(!frame_map_length(talk->input + at, &length, &fault));
        if (talk->held - at < FRAME_PREFIX_BYTES + length)
            break;
        CHECK(!frame_decode(talk->input + at + FRAME_PREFIX_BYTES, length, talk->zone,
                            &talk->latest, &fault));
        talk->samples_left = talk->latest.bytes;
        take_reply(talk, &talk->latest);
    }
    memmove(talk->input, talk->input + at, talk->held -= at);
}

/* Each counts as a reply with its id alone. Returns whether there were any. */
static bool take_completions(struct talk *talk)
{
    if (!talk->ring)
        return false;
    talk->ring->client_sleeps = 1;
    uint32_t count = talk->ring->completed - talk->completions_taken;
    CHECK(count <= RING_ENTRIES || talk->is_unruly);
    for (uint64_t left = smaller(count, RING_ENTRIES); left > 0; left--) {
        uint64_t id = talk->ring->completions[talk->completions_taken++ % RING_ENTRIES];
        take_reply(talk, &(struct frame){ .has_id = true, .id = id });
    }
    return count > 0;
}

static uint64_t deadline_of(const struct talk *talk)
{
    return clock_ns() +
           (talk->is_unruly ? UNRULY_PATIENCE_MS : TALK_PATIENCE_MS) * UINT64_C(1000000);
}

/* False when there is no more to wait for. */
static bool await(struct talk *talk, short events, uint64_t deadline)
{
    bool is_in_time = clock_ns() < deadline;
    CHECK(is_in_time || talk->is_unruly);
    struct pollfd watched = { .fd = talk->socket, .events = events };
    if (is_in_time && poll(&watched, 1, take_completions(talk) ? 0 : UNRULY_PATIENCE_MS) > 0)
        receive(talk);
    take_completions(talk);
    return is_in_time && !talk->has_ended;
}

static void transmit(struct talk *talk, const char *bytes, size_t size, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = { 0 };
    struct iovec rest = { (void *)bytes, size };
    struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1 };
    if (descriptor >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){ CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS };
        memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    for (uint64_t deadline = deadline_of(talk); rest.iov_len > 0;) {
        ssize_t count = sendmsg(talk->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && (errno != EAGAIN || !await(talk, POLLIN | POLLOUT, deadline))) {
            CHECK(talk->is_unruly);
            return;
        }
        if (count > 0) {
            rest = (struct iovec){ (char *)rest.iov_base + count, rest.iov_len - (size_t)count };
            message.msg_controllen = 0;
        }
    }
}

void talk_send_raw(struct talk *talk, const void *bytes, size_t size)
{
    talk->is_unruly = true;
    transmit(talk, bytes, size, -1);
}

static struct sent *add_request(struct talk *talk)
{
    CHECK(talk->request_count < TALK_MOST_REQUESTS);
    struct sent *request = &talk->requests[talk->request_count++];
    *request = (struct sent){ .is_awaited = true };
    return request;
}

struct sent *talk_begin(struct talk *talk, const char *op)
{
    writer_begin_frame(&talk->writer, &talk->request_count);
    writer_text(&talk->writer, "op", op);
    return add_request(talk);
}

uint64_t talk_begin_handle(struct talk *talk, const char *op)
{
    talk_begin(talk, op);
    writer_u64(&talk->writer, "handle", talk->request_count - 1);
    return talk->request_count - 1;
}

void talk_begin_notice(struct talk *talk, const char *op)
{
    writer_begin_frame(&talk->writer, NULL);
    writer_text(&talk->writer, "op", op);
}

void talk_submit(struct talk *talk, struct ring_entry *entry)
{
    struct ring *ring = talk->ring;
    entry->id = talk->request_count;
    add_request(talk)->is_job = true;
    ring->entries[ring->submitted % RING_ENTRIES] = *entry;
    ring->submitted++;
    if (atomic_exchange(&ring->daemon_sleeps, 0)) {
        talk_begin_notice(talk, "wake");
        talk_send(talk, 0, -1);
    }
}

void talk_send(struct talk *talk, uint64_t bytes, int descriptor)
{
    /* As floats they have every size, and NaNs. */
    static char samples[64 * KIB];
    if (!samples[1])
        for (size_t i = 0; i < sizeof samples; i++)
            samples[i] = (char)(i * 167 + i / 256);

    struct writer *writer = &talk->writer;
    if (bytes)
        writer_u64(writer, "bytes", bytes);
    CHECK(writer_end_frame(writer));
    ((uint8_t *)writer->data)[talk->flip.at % writer->size] ^= talk->flip.bits;
    talk->is_unruly |= talk->flip.bits || bytes > 2 * MIB;
    talk->flip.bits = 0;
    transmit(talk, writer->data, writer->size, descriptor);
    writer->size = 0;
    for (uint64_t left = bytes > 2 * MIB ? 0 : bytes, size; left > 0; left -= size)
        transmit(talk, samples, size = smaller(left, sizeof samples), -1);
}

void talk_advance(struct talk *talk)
{
    for (uint64_t id = 0; id < talk->request_count; id++) {
        struct passage *passage = &talk->requests[id].passage;
        uint64_t written = smaller(passage->input_bytes, passage->consumed + passage->input_wrap);
        if (talk->requests[id].is_answered ||
            (written <= passage->written && passage->ready <= passage->taken))
            continue;
        talk_begin_notice(talk, "advance");
        writer_u64(&talk->writer, "job", id);
        writer_u64(&talk->writer, "written", passage->written = written);
        writer_u64(&talk->writer, "taken", passage->taken = passage->ready);
        talk_send(talk, 0, -1);
    }
}

static bool awaits_reply(const struct talk *talk)
{
    for (uint64_t id = 0; id < talk->request_count; id++)
        if (talk->requests[id].is_awaited && !talk->requests[id].is_answered)
            return true;
    return false;
}

void talk_settle(struct talk *talk)
{
    uint64_t deadline = deadline_of(talk);
    do {
        talk_advance(talk);
        /* A flipped bit in a notice makes the talk unruly: its job may never end. */
        deadline = smaller(deadline, deadline_of(talk));
    } while (awaits_reply(talk) && await(talk, POLLIN, deadline));
    CHECK(talk->is_unruly || !awaits_reply(talk));
}

void talk_finish(struct talk *talk)
{
    shutdown(talk->socket, SHUT_WR);
    for (uint64_t deadline = deadline_of(talk); await(talk, POLLIN, deadline);)
        continue;
    CHECK(talk->is_unruly || !awaits_reply(talk));
}
