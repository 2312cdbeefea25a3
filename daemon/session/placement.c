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

static int find_range(struct range *range, const struct session *session, const char *key,
                      struct place place, uint64_t bytes, uint32_t dtype, struct fault *fault)
{
    if (!place.is_given)
        return 0;
    if (place.wrap % WRAP_ALIGNMENT)
        return fault_set(fault, FAULT_INVALID, "%s: wrap: %" PRIu64 " is not a multiple of %d", key,
                         place.wrap, WRAP_ALIGNMENT);
    return range_find(range, session, key, place, range_bytes(place, bytes), dtype, fault);
}

int placement_find(struct placement *found, const struct session *session, struct place input,
                   struct place output, const struct prepared *prepared, struct fault *fault)
{
    const struct layout *layout = &prepared->layout;
    *found = (struct placement){ 0 };
    if (find_range(&found->input, session, "input", input, layout->input_bytes,
                   prepared->spec.dtype, fault) ||
        find_range(&found->output, session, "output", output, layout->output_bytes, layout->dtype,
                   fault))
        return fault->code;
    if (!input.is_given || !output.is_given)
        return 0;
    uintptr_t from = (uintptr_t)found->input.memory, to = (uintptr_t)found->output.memory;
    if (!input.wrap && !output.wrap)
        return spec_check_overlap(&prepared->spec, layout, from, to, fault);
    if (from + range_bytes(input, layout->input_bytes) <= to ||
        to + range_bytes(output, layout->output_bytes) <= from)
        return 0;
    return fault_set(fault, FAULT_INVALID, "output: overlaps the input, and one of them has wrap");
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
    struct placement found;
    if (placement_find(&found, session, request->input, request->output, prepared, fault))
        return fault->code;
    *placement = found;
    range_hold(&found.input);
    range_hold(&found.output);
    if (task_check_samples(input_bytes, request->bytes, request->more, fault) ||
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
