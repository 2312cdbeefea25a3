/* Where the samples lie in an input that is made of packets, each a header and then a payload. */
#ifndef PROTOCOL_PACKETS_H
#define PROTOCOL_PACKETS_H

#include <stdint.h>

/* Without a header, the input is only samples. */
struct packets {
    uint64_t header, payload;
};

/* The place in the input of byte `offset` of its samples. */
static inline uint64_t packets_place(struct packets packets, uint64_t offset)
{
    return packets.header ? offset + (offset / packets.payload + 1) * packets.header : offset;
}

/* The bytes from the input's start that hold so many of its samples. */
static inline uint64_t packets_bytes(struct packets packets, uint64_t sample_bytes)
{
    return sample_bytes ? packets_place(packets, sample_bytes - 1) + 1 : 0;
}

/* The bytes of samples that follow one another from `offset` on. */
static inline uint64_t packets_run(struct packets packets, uint64_t offset)
{
    return packets.header ? packets.payload - offset % packets.payload : UINT64_MAX;
}

#endif
