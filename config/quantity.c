#include "config/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LARGEST (UINT64_C(1) << 62)

struct unit {
    uint64_t factor;
    const char *names[5]; /* the first is printed; ends with NULL */
};

struct quantity {
    const char *expected;
    struct unit units[6]; /* smallest first; ends with a factor of 0 */
};

const struct quantity quantity_count = { "a whole number", { { 1, { "" } } } };
const struct quantity quantity_bytes = {
    "a size such as 4096, 64K, 16M or 1.5G",
    { { 1, { "", "B", "bytes" } },
      { KIB, { "K", "KiB", "KB", "Ki" } },
      { MIB, { "M", "MiB", "MB", "Mi" } },
      { GIB, { "G", "GiB", "GB", "Gi" } },
      { 1024 * GIB, { "T", "TiB", "TB", "Ti" } } },
};
const struct quantity quantity_milliseconds = {
    "a duration with a unit: ms, s or min",
    { { 1, { "ms" } }, { 1000, { "s", "sec", "seconds" } }, { MINUTE_MS, { "min", "minutes" } } },
};
const struct quantity quantity_microseconds = {
    "a duration with a unit: us, ms or s",
    { { 1, { "us", "\u00b5s", "\u03bcs" } }, { 1000, { "ms" } }, { 1000000, { "s" } } },
};

/* 0 if there is no such unit. */
static uint64_t factor_of(const struct quantity *quantity, const char *name)
{
    for (const struct unit *unit = quantity->units; unit->factor; unit++)
        for (const char *const *known = unit->names; *known; known++)
            if (strcasecmp(name, *known) == 0)
                return unit->factor;
    return 0;
}

/* factor * 0.DIGITS, rounded down. Integers keep it exact, where 4.35 * 1000 would give 4349. */
static uint64_t scale_fraction(const char *digits, size_t count, uint64_t factor)
{
    uint64_t scaled = 0;
    while (count--)
        scaled = (scaled + (uint64_t)(digits[count] - '0') * factor) / 10;
    return scaled;
}

int quantity_parse(const struct quantity *quantity, const char *text, uint64_t *value,
                   struct fault *fault)
{
    const char *number = text + (*text == '+');
    size_t whole_digits = strspn(number, DIGITS);
    const char *fraction = number + whole_digits + (number[whole_digits] == '.');
    size_t fraction_digits = strspn(fraction, DIGITS);
    const char *rest = fraction + fraction_digits;
    uint64_t factor = factor_of(quantity, rest + strspn(rest, " \t"));

    if (whole_digits && *rest == ',')
        return fault_set(fault, FAULT_INVALID, "\"%.80s\" has a comma; expected %s", text,
                         quantity->expected);
    /* Without a larger unit a point is refused even in "1.000", which may mean a thousand. */
    if (!factor || whole_digits + fraction_digits == 0 || (fraction_digits && factor == 1))
        return fault_set(fault, FAULT_INVALID, "\"%.80s\" is not %s", text, quantity->expected);
    uint64_t whole = strtoull(number, NULL, 10);
    if (whole >= LARGEST / factor)
        return fault_set(fault, FAULT_INVALID, "\"%.80s\" is too large", text);
    *value = whole * factor + scale_fraction(fraction, fraction_digits, factor);
    return 0;
}

struct quantity_text quantity_format(const struct quantity *quantity, uint64_t value)
{
    const struct unit *unit = quantity->units;
    while (value && unit[1].factor && value % unit[1].factor == 0)
        unit++;
    struct quantity_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", value / unit->factor,
             unit->names[0]);
    return result;
}
