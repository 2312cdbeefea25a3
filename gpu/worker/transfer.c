#include "gpu/worker/transfer.h"

#include "protocol/common/sizes.h"

static uint64_t left_in_slice(const struct target *target, const char *host)
{
    return target->pin_slice - (uintptr_t)host % target->pin_slice;
}

/* Rows that lie at even distances on both sides. */
struct rows {
    char *host, *device_memory;
    uint64_t width, height, host_pitch, device_pitch;
};

static void copy_rows(const struct target *target, enum queue queue, struct rows rows)
{
    struct device_copy up = { rows.device_memory, rows.host,         rows.width,
                              rows.height,        rows.device_pitch, rows.host_pitch };
    struct device_copy down = { rows.host,   rows.device_memory, rows.width,
                                rows.height, rows.host_pitch,    rows.device_pitch };
    target->backend->copy(target->device, queue, queue == QUEUE_DOWNLOAD ? &down : &up);
}

static void copy_row_in_pieces(const struct target *target, enum queue queue, struct rows row)
{
    for (uint64_t done = 0, piece; done < row.width; done += piece) {
        piece = smaller(row.width - done, left_in_slice(target, row.host + done));
        copy_rows(
            target, queue,
            (struct rows){ row.host + done, row.device_memory + done, piece, 1, piece, piece });
    }
}

static void copy_level(const struct target *target, enum queue queue, struct rows all)
{
    struct rows some = all;
    for (uint64_t row = 0; row < all.height; row += some.height) {
        some.host = all.host + row * all.host_pitch;
        some.device_memory = all.device_memory + row * all.device_pitch;
        uint64_t room = left_in_slice(target, some.host);
        if (all.height == 1 || room < all.width) {
            some.height = 1;
            copy_row_in_pieces(target, queue, some);
        } else {
            some.height = smaller(all.height - row, (room - all.width) / all.host_pitch + 1);
            copy_rows(target, queue, some);
        }
    }
}

void transfer(const struct target *target, enum queue queue, char *host,
              const struct extent *extent, char *device_memory)
{
    uint32_t copied = extent_copied_level(extent);
    uint64_t height = extent->rank ? extent->levels[copied].count : 1;
    uint64_t copies = extent_bytes(extent) ? extent_rows(extent) / height : 0;
    for (uint64_t copy = 0; copy < copies; copy++) {
        struct rows rows = { host + extent->offset, device_memory, extent->width, height,
                             extent->width,         extent->width };
        uint64_t rest = copy, device_pitch = extent->width;
        for (uint32_t level = 0; level < extent->rank; level++) {
            uint64_t count = extent->levels[level].count, pitch = extent->levels[level].pitch;
            if (level == copied) {
                rows.host_pitch = pitch;
                rows.device_pitch = device_pitch;
            } else {
                rows.host += rest % count * pitch;
                rows.device_memory += rest % count * device_pitch;
                rest /= count;
            }
            device_pitch *= count;
        }
        copy_level(target, queue, rows);
    }
}
