/* A .npy file as a recording: one axis is time, and the others, in C order, count the channels. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/fftctl/npy/npy.h"
#include "client/fftctl/recording/formats.h"
#include "client/fftctl/report.h"

#define BLOCK_BYTES (1 << 20)

/* The file holds `planes` runs of the whole signal, each with `width` interleaved channels. */
struct gather {
    uint64_t start, planes, width, item_bytes;
    uint64_t done;
    uint8_t block[BLOCK_BYTES];
    uint32_t channel_at[]; /* for each channel in the file's order */
};

static ssize_t read_gathered(struct recording *recording, void *target, size_t room)
{
    struct gather *gather = recording->state;
    uint64_t item = gather->item_bytes, run = gather->width * item, step = gather->planes * run;
    uint64_t count = MIN(MIN(room / step, BLOCK_BYTES / run), recording->length - gather->done);
    for (uint64_t plane = 0; plane < gather->planes; plane++) {
        uint64_t start = gather->start + (plane * recording->length + gather->done) * run;
        ssize_t size = pread(fileno(recording->stream), gather->block, count * run, (off_t)start);
        if (size < 0)
            return -report_errno(recording->name);
        if ((uint64_t)size < count * run)
            return -report_failure("%s: shrank while it was read", recording->name);
        const uint32_t *channel_at = gather->channel_at + plane * gather->width;
        const uint8_t *source = gather->block;
        for (uint64_t time = 0; time < count; time++)
            for (uint64_t i = 0; i < gather->width; i++, source += item)
                memcpy((uint8_t *)target + time * step + channel_at[i] * item, source, item);
    }
    gather->done += count;
    return (ssize_t)(count * step);
}

/* From a channel's place in Fortran order to its place in C order. */
static uint32_t transpose(const struct npy_header *header, uint32_t time_axis, uint64_t place)
{
    uint64_t channel = 0;
    for (uint32_t axis = 0; axis < header->rank; axis++) {
        if (axis != time_axis) {
            channel = channel * header->shape[axis] + place % header->shape[axis];
            place /= header->shape[axis];
        }
    }
    return (uint32_t)channel;
}

static int choose_reader(struct recording *recording, const struct npy_header *header,
                         uint32_t time_axis, uint64_t start)
{
    uint64_t planes = 1, width = 1;
    bool in_order = true;
    for (uint32_t axis = 0; axis < header->rank; axis++)
        if (axis != time_axis)
            *((axis < time_axis) != header->fortran_order ? &planes : &width) *=
                header->shape[axis];
    for (uint64_t i = 0; i < recording->channels && header->fortran_order; i++)
        in_order &= transpose(header, time_axis, i) == i;
    if (planes == 1 && in_order)
        return recording_use_spans(recording, &(struct span){ start, header->data_bytes }, 1);
    if (recording->live)
        return report_failure("%s: its channels are not interleaved, so it must be a regular file",
                              recording->name);

    struct gather *gather = calloc(1, sizeof *gather + recording->channels * sizeof(uint32_t));
    if (!gather)
        return report_errno(recording->name);
    gather->start = start;
    gather->planes = planes;
    gather->width = width;
    gather->item_bytes = encoding_bytes(&header->encoding);
    for (uint32_t i = 0; i < recording->channels; i++)
        gather->channel_at[i] = in_order ? i : transpose(header, time_axis, i);
    recording->state = gather;
    recording->read = read_gathered;
    return 0;
}

int array_open(struct recording *recording, const struct recording_hints *hints)
{
    struct npy_header header;
    if (!recording->live && fseeko(recording->stream, (off_t)recording->position, SEEK_SET) != 0)
        return report_errno(recording->name);
    if (npy_read_header(recording->stream, recording->name, &header))
        return EXIT_FAILURE;
    int64_t rank = header.rank, axis = hints->axis == RECORDING_UNSET ? -1 : hints->axis;
    if (axis < -rank || axis >= rank)
        return report_usage("--axis: %" PRId64 " is out of range for %" PRId64 " dimensions", axis,
                            rank);
    if (!header.data_bytes)
        return report_failure("%s: holds no samples", recording->name);
    uint32_t time_axis = (uint32_t)(axis < 0 ? axis + rank : axis);
    recording->has_axes = true;
    recording->encoding = header.encoding;
    recording->length = header.shape[time_axis];
    recording->channels = header.data_bytes / encoding_bytes(&header.encoding) / recording->length;
    if (recording->channels > RECORDING_MAX_CHANNELS)
        return report_failure("%s: with time along axis %u it has %" PRIu64
                              " channels, and the most is %d; choose another --axis",
                              recording->name, time_axis, recording->channels,
                              RECORDING_MAX_CHANNELS);
    uint64_t start = recording->live ? recording->position : (uint64_t)ftello(recording->stream);
    if (!recording->live && npy_check_size(recording->name, &header, recording->file_bytes - start))
        return EXIT_FAILURE;
    return choose_reader(recording, &header, time_axis, start);
}
