/* An input is a frame's map, and also a spec as text. Each valid spec is compiled and cut. */
#include <stdlib.h>

#include "gpu/chain/extent.h"
#include "gpu/chain/route.h"
#include "gpu/ops/lower.h"
#include "protocol/frame.h"
#include "protocol/spec_codec.h"
#include "protocol/spec_text.h"
#include "tests/fuzz/support.h"

#define MOST_CHUNKS 8

static msgpack_zone *zone, *other_zone;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    other_zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    return 0;
}

static void check_within(struct extent extent, uint64_t bytes)
{
    CHECK(extent_end(&extent) <= bytes);
}

static void check_chain(const struct spec *spec, const struct layout *layout, bool as_on_gpu)
{
    struct cut_rules rules = { .slot_size = as_on_gpu ? 1 << 24 : 4096,
                               .budget = UINT64_C(1) << 32,
                               .fixes_count = as_on_gpu };
    struct chain chain;
    chain_compile(&chain, spec, layout, as_on_gpu);
    if (layout->output_bytes == 0)
        return;
    struct cut cut = cut_choose(&chain, &rules);
    route_copied(&chain, &cut);
    struct part part = cut_first(&chain, &cut);
    CHECK(part.planes > 0);
    for (int i = 0; i < MOST_CHUNKS && part.planes; i++, part = cut_next(&chain, &cut, part)) {
        CHECK(part.steps > 0);
        check_within(extent_of(&chain, &chain.input, part), layout->input_bytes);
        check_within(extent_of(&chain, &chain.output, part), layout->output_bytes);
    }
}

/* What libfftd sends for a resolved spec must mean the same to the daemon. */
static void check_round_trip(const struct spec *spec, const struct layout *layout)
{
    struct writer first = { 0 }, second = { 0 };
    struct frame frame;
    struct spec again;
    struct layout same;
    struct fault fault;
    writer_begin_frame(&first, NULL);
    spec_encode(spec, &first);
    CHECK(writer_end_frame(&first));
    CHECK(!frame_decode(first.data + FRAME_PREFIX_BYTES, first.size - FRAME_PREFIX_BYTES,
                        other_zone, &frame, &fault));
    CHECK(!spec_decode(frame_find(&frame.map, "spec"), &again, &same, &fault));
    CHECK(same.input_bytes == layout->input_bytes && same.output_bytes == layout->output_bytes);
    writer_begin_frame(&second, NULL);
    spec_encode(&again, &second);
    CHECK(writer_end_frame(&second));
    CHECK(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    writer_release(&first);
    writer_release(&second);
}

static void check_as_job(struct spec spec)
{
    struct layout layout;
    struct fault fault;
    if (spec_resolve(&spec, &layout, &fault)) {
        check_fault(&fault);
        return;
    }
    check_round_trip(&spec, &layout);
    check_chain(&spec, &layout, false);
    check_chain(&spec, &layout, true);
}

static void check_as_stream(struct spec spec, struct choices choices)
{
    struct cursor cursor;
    struct fault fault;
    if (cursor_open(&cursor, &spec, choose_edge(&choices), &fault)) {
        check_fault(&fault);
        return;
    }
    for (int i = 0; i < 4; i++) {
        struct piece piece = { .count = choose_edge(&choices) >> choose(&choices, 64) };
        piece.lost = choose_rarely(&choices, 4) ? choose_edge(&choices) : 0;
        piece.flush = choose_rarely(&choices, 4);
        struct advance advance;
        uint64_t most;
        if (cursor_most_bytes(&cursor, piece.count, &most, &fault) ||
            cursor_advance(&cursor, &piece, &advance, &fault))
            check_fault(&fault);
        else
            CHECK(advance.layout.output_bytes <= most);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame frame;
    struct spec spec;
    struct fault fault;
    int code;
    if (frame_decode(data, size, zone, &frame, &fault)) {
        check_fault(&fault);
        char *text = strndup((const char *)data, size);
        code = spec_read_text(text, &spec, &fault);
        free(text);
    } else {
        frame_error(&frame, &fault);
        const msgpack_object *map = frame_find(&frame.map, "spec");
        if (!map || map->type != MSGPACK_OBJECT_MAP)
            return 0;
        code = spec_read_map(map, &spec, &fault);
    }
    if (code) {
        check_fault(&fault);
        return 0;
    }
    check_as_job(spec);
    /* The last bytes are free to vary, after a text's NUL or in a map's other keys. */
    size_t tail = size < 24 ? size : 24;
    check_as_stream(spec, (struct choices){ data + size - tail, tail });
    return 0;
}
