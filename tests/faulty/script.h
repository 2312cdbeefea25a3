/* How the backend is to misbehave: FFTD_FAULTY="KEY=NUMBER,...", with the members' names as keys.
 */
#ifndef TESTS_FAULTY_SCRIPT_H
#define TESTS_FAULTY_SCRIPT_H

#include <stdint.h>

#include "protocol/fault.h"

struct script {
    uint64_t devices;
    uint64_t closed_devices, wrong_devices; /* as bits: they cannot be opened; their FFTs err */
    uint64_t exclusive;                     /* 1: no helper process can open a device */
    uint64_t memory;                        /* allocations beyond this many bytes fail */
    uint64_t delay_us;                      /* of each FFT */
    uint64_t plan_ms, unpin_ms;
    uint64_t compile_above; /* FFTs with more points are planned in the helper first */
    /* The calls that the trigger in the file FFTD_FAULTY_CALLS picks take the device down. With 0
     * they only fail, and those on events, whose failure is always a loss, do not count. */
    uint64_t calls_lose;
    /* For FFTs with this many points: */
    uint64_t refuse_length; /* planning fails */
    uint64_t hang_length;   /* planning never ends */
    uint64_t crash_length;  /* planning kills its process */
    uint64_t error_length;  /* the FFT cannot be queued */
    uint64_t lose_length;   /* the FFT takes the device down */
    uint64_t stall_length;  /* the FFT never ends */
    uint64_t wrong_length;  /* the FFT gives a wrong result */
};

int script_read(struct script *script, struct fault *fault);

#endif
