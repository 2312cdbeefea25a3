#include "gpu/worker/transfer.h"

#include "protocol/common/sizes.h"

/* Rows that lie at even distances on both sides. */
struct rows {
    struct location host;
    uint64_t offset; /* of the first in `host` */
    char *device_memory;
    uint64_t width, height, host_pitch, device_pitch;
};

/* The bytes from the first row's start that one copy can reach. */
static uint64_t reach_of(const struct target *target, const struct rows *rows)
{
    uintptr_t start = (uintptr_t)location_at(rows->host, rows->offset);
    uint64_t in_slice = target->pin_slice - start % target->pin_slice;
    uint64_t wrap = rows->host.wrap;
    return wrap ? smaller(in_slice, wrap - rows->offset % wrap) : in_slice;
}

static void copy_rows(const struct target *target, enum queue queue, struct rows rows)
{
    char *host = location_at(rows.host, rows.offset);
    struct device_copy up = { rows.device_memory, host,           rows.width, rows.height,
                              rows.device_pitch,  rows.host_pitch };
    struct device_copy down = { host,        rows.device_memory, rows.width,
                                rows.height, rows.host_pitch,    rows.device_pitch };
    target->backend->copy(target->device, queue, queue == QUEUE_DOWNLOAD ? &down : &up);
}

static void copy_row_in_pieces(const struct target *target, enum queue queue, struct rows piece)
{
    for (uint64_t left = piece.width; left > 0; left -= piece.width) {
        piece.width = piece.host_pitch = piece.device_pitch =
            smaller(left, reach_of(target, &piece));
        copy_rows(target, queue, piece);
        piece.offset += piece.width;
        piece.device_memory += piece.width;
    }
}

static void copy_level(const struct target *target, enum queue queue, struct rows all)
{
    struct rows some = all;
    for (uint64_t row = 0; row < all.height; row += some.height) {
        some.offset = all.offset + row * all.host_pitch;
        some.device_memory = all.device_memory + row * all.device_pitch;
        uint64_t room = reach_of(target, &some);
        if (all.height == 1 || room < all.width) {
            some.height = 1;
            copy_row_in_pieces(target, queue, some);
        } else {
            some.height = smaller(all.height - row, (room - all.width) / all.host_pitch + 1);
            copy_rows(target, queue, some);
        }
    }
}

/* Each row of samples is whole packets, perhaps with a part of one at each end. */
static void copy_from_packets(const struct target *target, struct packets packets, struct rows all)
{
    for (uint64_t row = 0; row < all.height; row++) {
        uint64_t offset = all.offset + row * all.host_pitch, end = offset + all.width;
        struct rows some = { .host = all.host,
                             .device_memory = all.device_memory + row * all.device_pitch,
                             .host_pitch = packets.header + packets.payload,
                             .device_pitch = packets.payload };
        while (offset < end) {
            some.offset = packets_place(packets, offset);
            some.width = smaller(packets_run(packets, offset), end - offset);
            some.height = some.width == packets.payload ? (end - offset) / some.width : 1;
            copy_level(target, QUEUE_UPLOAD, some);
            offset += some.width * some.height;
            some.device_memory += some.width * some.height;
        }
    }
}

static void copy_extent(const struct target *target, enum queue queue, struct location host,
                        struct packets packets, const struct extent *extent, char *device_memory)
{
    uint32_t copied = extent_copied_level(extent);
    uint64_t height = extent->rank ? extent->levels[copied].count : 1;
    uint64_t copies = extent_bytes(extent) ? extent_rows(extent) / height : 0;
    device_memory += extent->device_offset;
    for (uint64_t copy = 0; copy < copies; copy++) {
        struct rows rows = { host,   extent->offset, device_memory, extent->width,
                             height, extent->width,  extent->width };
        uint64_t rest = copy;
        for (uint32_t level = 0; level < extent->rank; level++) {
            uint64_t count = extent->levels[level].count, pitch = extent->levels[level].pitch;
            uint64_t device_pitch = extent->levels[level].device_pitch;
            if (level == copied) {
                rows.host_pitch = pitch;
                rows.device_pitch = device_pitch;
            } else {
                rows.offset += rest % count * pitch;
                rows.device_memory += rest % count * device_pitch;
                rest /= count;
            }
        }
        if (packets.header)
            copy_from_packets(target, packets, rows);
        else
            copy_level(target, queue, rows);
    }
}

void transfer(const struct target *target, enum queue queue, struct location host,
              const struct extent *extent, char *device_memory)
{
    copy_extent(target, queue, host, (struct packets){ 0 }, extent, device_memory);
}

/* A stream's signal starts with what its earlier pieces left. */
void transfer_input(const struct target *target, const struct job *job, struct part part,
                    char *memory)
{
    const struct chain *chain = &job->recipe->chain;
    if (chain->carried) {
        struct extent carried = extent_of_carry(chain, part, job->operands.carry_pitch);
        transfer(target, QUEUE_UPLOAD, (struct location){ job->operands.carry, 0 }, &carried,
                 memory);
    }
    struct extent fresh = extent_of_input(chain, part);
    copy_extent(target, QUEUE_UPLOAD, gate_input(job), chain->input.packets, &fresh, memory);
}

void transfer_output(const struct target *target, const struct job *job, struct part part,
                     char *memory)
{
    const struct chain *chain = &job->recipe->chain;
    const struct extent result = extent_of(chain, &chain->output, part);
    transfer(target, QUEUE_DOWNLOAD, gate_output(job), &result, memory);
}
