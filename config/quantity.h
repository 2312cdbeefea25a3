/* Numbers with units, as people write them: "256", "4G", "1.5 GiB", "200ms". */
#ifndef CONFIG_QUANTITY_H
#define CONFIG_QUANTITY_H

#include <stdint.h>

#include "protocol/common/sizes.h"
#include "protocol/fault.h"

#define MINUTE_MS UINT64_C(60000)

struct quantity;
extern const struct quantity quantity_count, quantity_bytes, quantity_milliseconds,
    quantity_microseconds;

struct quantity_text {
    char text[32];
};

/* Gives at most 2^62, so that sums of settings cannot wrap. A fraction is rounded down. */
int quantity_parse(const struct quantity *quantity, const char *text, uint64_t *value,
                   struct fault *fault);

/* Uses the largest unit that is exact. */
struct quantity_text quantity_format(const struct quantity *quantity, uint64_t value);

#endif
