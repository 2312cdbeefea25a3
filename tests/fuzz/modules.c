/* fftctl's modules, built in. Sound files are left out, since libsndfile parses them. */
#include <string.h>

#include "client/fftctl/module.h"
#include "client/fftctl/recording/auxi.h"
#include "client/fftctl/recording/formats.h"

const void *module_find(const char *module, const char *object)
{
    (void)object;
    if (strcmp(module, "archive") == 0)
        return &sigmf_archive;
    return strcmp(module, "auxi_xml") == 0 ? &auxi_xml : NULL;
}
