#include "tests/faulty/device.h"

#include <unistd.h>

#include "protocol/common/clock.h"
#include "tests/faulty/trigger.h"

struct script script;
static struct trigger *trigger;

int device_read_commands(struct fault *fault)
{
    trigger = trigger_open("FFTD_FAULTY_CALLS");
    return script_read(&script, fault);
}

int device_inject(struct device *device, const char *call, int code, struct fault *fault)
{
    if (!trigger_fires(trigger, call, 0))
        return 0;
    if (script.calls_lose && device) {
        device->is_lost = true;
        code = FAULT_DEVICE_LOST;
    }
    return fault_set(fault, code, "%s failed on command", call);
}

bool device_is_dropped(struct device *device, const char *call)
{
    struct fault fault;
    if (!device_inject(device, call, FAULT_FAILED, &fault))
        return false;
    if (!device->first_failure.code)
        device->first_failure = fault;
    return true;
}

void device_rest(uint64_t ns)
{
    struct timespec time = clock_timespec(ns);
    if (ns)
        nanosleep(&time, NULL);
}

void device_hang_if(bool is_wanted)
{
    if (is_wanted)
        for (;;)
            pause();
}
