#include "client/fftctl/recording/auxi.h"

#include <string.h>

#include "client/fftctl/module.h"

double auxi_frequency(const uint8_t *chunk, size_t size)
{
    /* The binary form starts with two Windows SYSTEMTIMEs. */
    struct {
        uint16_t year, other_times[15];
        uint32_t frequency;
    } binary;
    if (size < sizeof binary)
        return 0;
    memcpy(&binary, chunk, sizeof binary);
    if (binary.year >= 1970 && binary.year < 2200)
        return binary.frequency;
    if (!memchr(chunk, '<', sizeof binary))
        return 0;
    const struct auxi_xml *xml = module_find("auxi_xml", "auxi_xml");
    return xml ? xml->frequency(chunk, size) : 0;
}
