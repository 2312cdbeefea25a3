/* An input is a config file. What --check-config prints for it must read back the same. */
#include <stdlib.h>
#include <string.h>

#include "config/settings.h"
#include "tests/fuzz/support.h"

/* NULL if the file is refused. */
static char *load_and_print(const void *data, size_t size)
{
    char *argv[] = { "fftd", "--config", (char *)file_with(data, size), NULL }, *text;
    struct settings settings;
    struct fault fault;
    if (settings_load(&settings, 3, argv, &fault)) {
        check_fault(&fault);
        CHECK(strstr(fault.message, argv[2]));
        return NULL;
    }
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    settings_print(&settings, stream);
    fclose(stream);
    settings_release(&settings);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = load_and_print(data, size);
    if (!first)
        return 0;
    char *second = load_and_print(first, strlen(first));
    CHECK(second && strcmp(first, second) == 0);
    free(first);
    free(second);
    return 0;
}
