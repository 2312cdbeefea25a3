/* Prints the keys of the spec, one to a line, for the test of the manual. */
#include <stdio.h>

#include "protocol/spec_keys.h"

#define PRINT(key, ...) puts(#key);

int main(void)
{
    FOR_EACH_SPEC_KEY(PRINT, PRINT, PRINT, PRINT, PRINT)
    return 0;
}
