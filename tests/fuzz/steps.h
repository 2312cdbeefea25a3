/* Requests from choices. Most are valid, so that jobs run; some steps damage them. */
#ifndef FUZZ_STEPS_H
#define FUZZ_STEPS_H

#include "protocol/spec.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/talk.h"

/* Greets the daemon, then takes steps until the choices run out or the daemon hangs up. */
void steps_play(struct talk *opened, struct choices *given, bool over_tcp, bool uses_device);

/* The rest is for the steps on device arrays. */

/* Of a recent request. */
uint64_t steps_choose_id(void);
void steps_settle(void);
void steps_send_naming(const char *op, const char *key, uint64_t value);

/* The resident arrays that a spec needs, by role; 0 for none. */
struct residents {
    uint64_t handles[RESIDENT_ROLES];
};
struct residents steps_make_residents(const struct spec *spec, bool with_filter);
void steps_write_residents(struct residents residents);

/* Chooses where a job's host sides lie, and sends it. */
#define STEPS_ON_DEVICE (UINT64_MAX - 1)
void steps_send_job(struct sent *request, uint64_t input_bytes, uint64_t output_bytes);

#endif
