#include "tests/faulty/script.h"

#include <stddef.h>
#include <stdlib.h>

#include "protocol/common/text.h"

#define KEY(name)                                                                                  \
    {                                                                                              \
        .text = #name, .offset = offsetof(struct script, name)                                     \
    }

static const struct {
    const char *text;
    size_t offset;
} keys[] = {
    KEY(devices),      KEY(compile_above), KEY(crash_length),   KEY(memory),
    KEY(delay_us),     KEY(plan_ms),       KEY(unpin_ms),       KEY(refuse_length),
    KEY(hang_length),  KEY(error_length),  KEY(lose_length),    KEY(stall_length),
    KEY(wrong_length), KEY(calls_lose),    KEY(closed_devices), KEY(wrong_devices),
    KEY(exclusive),
};

static uint64_t *find(struct script *script, const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (text_equals(name, length, keys[i].text))
            return (uint64_t *)((char *)script + keys[i].offset);
    return NULL;
}

int script_read(struct script *script, struct fault *fault)
{
    *script = (struct script){ .devices = 1, .memory = UINT64_MAX, .compile_above = UINT64_MAX };
    for (char *rest = getenv("FFTD_FAULTY"); rest && *rest; rest += *rest == ',') {
        size_t length = strcspn(rest, "=");
        uint64_t *value = find(script, rest, length);
        if (!value || !rest[length])
            return fault_set(fault, FAULT_INVALID, "FFTD_FAULTY: cannot read \"%s\"", rest);
        *value = strtoull(rest + length + 1, &rest, 10);
    }
    return 0;
}
