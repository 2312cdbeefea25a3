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

static void copy_level(const struct target *target, enum queue queue, char *host,
                       char *device_memory, uint64_t width, uint64_t height, uint64_t pitch)
{
    for (uint64_t row = 0, rows; row < height; row += rows) {
        char *start = host + row * pitch, *on_device = device_memory + row * width;
        uint64_t room = left_in_slice(target, start);
        if (height == 1 || room < width) {
            rows = 1;
            copy_row_in_pieces(target, queue, start, on_device, width);
        } else {
            rows = smaller(height - row, (room - width) / pitch + 1);
            copy_rows(target, queue, start, on_device, width, rows, pitch);
        }
    }
}

void transfer(const struct target *target, enum queue queue, char *host,
              const struct extent *extent, char *device_memory)
{
    uint64_t height = extent->rank ? extent->levels[0].count : 1;
    uint64_t pitch = extent->rank ? extent->levels[0].pitch : 0;
    uint64_t rows = extent->width ? extent_rows(extent) : 0;
    for (uint64_t row = 0; row < rows; row += height) {
        uint64_t offset = extent->offset, index = row / height;
        for (uint32_t level = 1; level < extent->rank; level++) {
            offset += index % extent->levels[level].count * extent->levels[level].pitch;
            index /= extent->levels[level].count;
        }
        copy_level(target, queue, host + offset, device_memory + row * extent->width, extent->width,
                   height, pitch);
    }
}
