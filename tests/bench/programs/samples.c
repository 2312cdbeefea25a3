#include "tests/bench/programs/samples.h"

#include <string.h>

#include "tests/bench/programs/parallel.h"

#define BLOCK_BYTES (UINT64_C(4) << 20)

struct filling {
    const struct arrays *arrays;
    enum samples_type type;
    uint64_t seed;
};

struct block {
    void *start;
    uint64_t bytes;
    uint64_t offset; /* counted through all the arrays */
};

/* SplitMix64, which can start anywhere in its sequence. */
uint64_t samples_random(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

double samples_value(uint64_t seed, uint64_t index)
{
    return ((int32_t)(samples_random(seed, index) >> 40) - (1 << 23)) * 0x1p-23;
}

static uint64_t blocks_per_array(const struct arrays *arrays)
{
    return (arrays->bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

static struct block find_block(const struct arrays *arrays, uint64_t index)
{
    uint64_t array = index / blocks_per_array(arrays);
    uint64_t offset = index % blocks_per_array(arrays) * BLOCK_BYTES;
    uint64_t left = arrays->bytes - offset;
    return (struct block){ .start = arrays->at[array] + offset,
                           .bytes = left < BLOCK_BYTES ? left : BLOCK_BYTES,
                           .offset = array * arrays->bytes + offset };
}

static void fill_block(void *context, uint64_t index)
{
    struct filling filling = *(const struct filling *)context;
    struct block block = find_block(filling.arrays, index);
    if (filling.type == SAMPLES_BYTE) {
        uint8_t *values = block.start;
        for (uint64_t i = 0; i < block.bytes; i++)
            values[i] = (uint8_t)samples_random(filling.seed, block.offset + i);
    } else if (filling.type == SAMPLES_DOUBLE) {
        double *values = block.start;
        for (uint64_t i = 0; i < block.bytes / sizeof *values; i++)
            values[i] = samples_value(filling.seed, block.offset / sizeof *values + i);
    } else {
        float *values = block.start;
        for (uint64_t i = 0; i < block.bytes / sizeof *values; i++)
            values[i] = (float)samples_value(filling.seed, block.offset / sizeof *values + i);
    }
}

void samples_fill(const struct arrays *arrays, enum samples_type type, uint64_t seed)
{
    struct filling filling = { arrays, type, seed };
    parallel_for(arrays->count * blocks_per_array(arrays), fill_block, &filling);
}

static void poison_block(void *context, uint64_t index)
{
    struct block block = find_block(context, index);
    memset(block.start, SAMPLES_POISON_BYTE, block.bytes);
}

void samples_poison(const struct arrays *arrays)
{
    parallel_for(arrays->count * blocks_per_array(arrays), poison_block, (void *)arrays);
}
