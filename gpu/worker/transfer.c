#include "gpu/worker/transfer.h"

#include "protocol/common/sizes.h"

static uint64_t left_in_slice(const struct target *target, const char *host)
{
    return target->pin_slice - (uintptr_t)host % target->pin_slice;
}

static void copy_rows(const struct target *target, enum queue queue, char *host,
                      char *device_memory, uint64_t width, uint64_t height, uint64_t pitch)
{
    struct device_copy up = { device_memory, host, width, height, width, pitch };
    struct device_copy down = { host, device_memory, width, height, pitch, width };
    target->backend->copy(target->device, queue, queue == QUEUE_DOWNLOAD ? &down : &up);
}

static void copy_row_in_pieces(const struct target *target, enum queue queue, char *host,
                               char *device_memory, uint64_t width)
{
    for (uint64_t done = 0, piece; done < width; done += piece) {
        piece = smaller(width - done, left_in_slice(target, host + done));
        copy_rows(target, queue, host + done, device_memory + done, piece, 1, piece);
    }
}

void transfer(const struct target *target, enum queue queue, char *host, struct extent extent,
              char *device_memory)
{
    for (uint64_t row = 0, rows; row < extent.height && extent.width; row += rows) {
        char *start = host + extent.offset + row * extent.pitch;
        char *on_device = device_memory + row * extent.width;
        uint64_t room = left_in_slice(target, start);
        if (extent.height == 1 || room < extent.width) {
            rows = 1;
            copy_row_in_pieces(target, queue, start, on_device, extent.width);
        } else {
            rows = smaller(extent.height - row, (room - extent.width) / extent.pitch + 1);
            copy_rows(target, queue, start, on_device, extent.width, rows, extent.pitch);
        }
    }
}
