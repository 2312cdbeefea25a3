/* Samples with no description, perhaps in packets that each start with a header. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/fftctl/recording/formats.h"
#include "client/fftctl/report.h"

struct packets {
    uint64_t header, whole; /* bytes */
    uint64_t place;         /* of the next byte in its packet */
};

/* The headers are removed here and not by the daemon, so that samples may span packets, and so
 * that types which need converting work too. */
static ssize_t read_packets(struct recording *recording, void *target, size_t room)
{
    struct packets *packets = recording->state;
    uint8_t *bytes = target;
    size_t kept = 0;
    while (!kept) {
        ssize_t size = recording_read_spans(recording, bytes, room);
        if (size == 0 && packets->place)
            report_warning("%s: the last packet is cut off at %" PRIu64 " of %" PRIu64
                           " bytes; check --packet and --packet-header",
                           recording->name, packets->place, packets->whole);
        if (size <= 0)
            return size;
        for (size_t at = 0, run; at < (size_t)size; at += run) {
            bool in_header = packets->place < packets->header;
            run = MIN((size_t)size - at,
                      (in_header ? packets->header : packets->whole) - packets->place);
            if (!in_header) {
                memmove(bytes + kept, bytes + at, run);
                kept += run;
            }
            packets->place = (packets->place + run) % packets->whole;
        }
    }
    return (ssize_t)kept;
}

static int use_packets(struct recording *recording, const struct recording_hints *hints,
                       uint64_t bytes)
{
    struct packets *packets = recording->state = calloc(1, sizeof *packets);
    if (!packets)
        return report_errno(recording->name);
    packets->header = (uint64_t)hints->packet_header;
    packets->whole = packets->header + (uint64_t)hints->packet;
    recording->read = read_packets;
    uint64_t headers =
        bytes / packets->whole * packets->header + MIN(bytes % packets->whole, packets->header);
    if (!recording->live)
        recording->length = recording_samples_in(recording, bytes - headers);
    return 0;
}

int raw_open(struct recording *recording, const struct recording_hints *hints)
{
    if (hints->channels != RECORDING_UNSET)
        recording->channels = (uint64_t)hints->channels;
    recording_use_full_scale(recording);
    struct span span = { recording->position, RECORDING_UNKNOWN };
    if (!recording->live)
        span.bytes = recording->file_bytes - span.start;
    return recording_use_spans(recording, &span, 1) ||
           (hints->packet && use_packets(recording, hints, span.bytes));
}
