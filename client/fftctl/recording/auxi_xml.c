/* SDR Console's form of the auxi chunk, through Expat. This is the module "auxi_xml". */
#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/fftctl/recording/auxi.h"

static void on_element(void *context, const XML_Char *name, const XML_Char **attributes)
{
    (void)name;
    double *frequency = context;
    for (; *attributes && *frequency == 0; attributes += 2) {
        if (strcmp(attributes[0], "RadioCenterFreq") != 0)
            continue;
        char *end;
        double value = strtod(attributes[1], &end);
        if (!*end && isfinite(value) && value > 0)
            *frequency = value;
    }
}

static double find_frequency(const uint8_t *chunk, size_t size)
{
    double frequency = 0;
    /* The text may be UTF-16 whatever it declares. Expat finds the byte order. */
    XML_Parser parser = XML_ParserCreate(size >= 4 && memchr(chunk, 0, 4) ? "UTF-16" : NULL);
    if (!parser)
        return 0;
    XML_SetUserData(parser, &frequency);
    XML_SetStartElementHandler(parser, on_element);
    /* The chunk is padded with zeros, so an error at its end is usual. */
    XML_Parse(parser, (const char *)chunk, (int)size, XML_TRUE);
    XML_ParserFree(parser);
    return frequency;
}

const struct auxi_xml auxi_xml = { find_frequency };
