/* The WAV chunk "auxi", in which radio programs keep their tuning. */
#ifndef FFTCTL_AUXI_H
#define FFTCTL_AUXI_H

#include <stddef.h>
#include <stdint.h>

/* More than this is not read. */
#define AUXI_MOST_BYTES 16384

/* The centre frequency in hertz, or 0 if the chunk has none. */
double auxi_frequency(const uint8_t *chunk, size_t size);

/* The same for a chunk of XML. In the module "auxi_xml". */
extern const struct auxi_xml {
    double (*frequency)(const uint8_t *chunk, size_t size);
} auxi_xml;

#endif
