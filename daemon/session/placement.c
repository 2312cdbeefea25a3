#include "daemon/session/placement.h"

#include <inttypes.h>

#include "protocol/common/sizes.h"

/* A multiple of every sample's size. */
#define WRAP_ALIGNMENT 4096

/* The bytes of its buffer that an operand takes. */
static uint64_t range_bytes(struct place place, uint64_t bytes)
{
    return place.wrap ? place.wrap : bytes;
}

static int open_range(struct range *range, const struct request *request, const char *key,
                      struct place place, uint64_t bytes, uint32_t dtype, struct fault *fault)
{
    if (!place.is_given)
        return 0;
    if (place.wrap % WRAP_ALIGNMENT)
        return fault_set(fault, FAULT_INVALID, "%s: wrap: %" PRIu64 " is not a multiple of %d", key,
                         place.wrap, WRAP_ALIGNMENT);
    return range_open(range, request->session, key, place, range_bytes(place, bytes), dtype, fault);
}

static int check_overlap(const struct placement *placement, const struct request *request,
                         const struct prepared *prepared, struct fault *fault)
{
    const struct layout *layout = &prepared->layout;
    uintptr_t input = (uintptr_t)placement->input.memory;
    uintptr_t output = (uintptr_t)placement->output.memory;
    if (!request->input.wrap && !request->output.wrap)
        return spec_check_overlap(&prepared->spec, layout, input, output, fault);
    if (input + range_bytes(request->input, layout->input_bytes) <= output ||
        output + range_bytes(request->output, layout->output_bytes) <= input)
        return 0;
    return fault_set(fault, FAULT_INVALID, "output: overlaps the input, and one of them has wrap");
}

static int find_ranges(struct placement *placement, const struct request *request,
                       const struct prepared *prepared, struct fault *fault)
{
    const struct layout *layout = &prepared->layout;
    if (open_range(&placement->input, request, "input", request->input, layout->input_bytes,
                   prepared->spec.dtype, fault) ||
        open_range(&placement->output, request, "output", request->output, layout->output_bytes,
                   layout->dtype, fault))
        return fault->code;
    if (!request->input.is_given || !request->output.is_given)
        return 0;
    return check_overlap(placement, request, prepared, fault);
}

/* Where an array of this size goes in a block that has `*used` bytes so far. */
static uint64_t append(uint64_t *used, uint64_t bytes)
{
    uint64_t offset = bytes ? round_up(*used, STAGING_ALIGNMENT) : *used;
    *used = offset + bytes;
    return offset;
}

int placement_open(struct placement *placement, const struct request *request,
                   const struct prepared *prepared, struct operands *operands, struct fault *fault)
{
    struct session *session = request->session;
    const struct layout *layout = &prepared->layout;
    uint64_t input_bytes = request->input.is_given ? 0 : layout->input_bytes;
    uint64_t output_bytes = request->output.is_given ? 0 : layout->output_bytes;
    uint64_t row_bytes = prepared->is_stream ? 0 : prepared->open_row_bytes, used = output_bytes;
    uint64_t row_at = append(&used, row_bytes), input_at = append(&used, input_bytes);
    if (find_ranges(placement, request, prepared, fault) ||
        task_check_samples(input_bytes, request->bytes, request->more, fault) ||
        (used > 0 && staging_take(&session->service->staging, session->account,
                                  RESOURCE_INLINE_BYTES, used, &placement->block, fault)))
        return fault->code;
    operands->input = input_bytes ? placement->block->memory + input_at : placement->input.memory;
    operands->output = output_bytes ? placement->block->memory : placement->output.memory;
    operands->open_row = row_bytes ? placement->block->memory + row_at : NULL;
    operands->input_wrap = layout->input_bytes ? request->input.wrap : 0;
    operands->output_wrap = layout->output_bytes ? request->output.wrap : 0;
    return 0;
}

void placement_release(struct placement *placement)
{
    range_release(&placement->input);
    range_release(&placement->output);
    block_release(placement->block);
}
