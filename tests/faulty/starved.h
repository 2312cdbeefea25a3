/* A user of libfftd whose calls may fail. It plays a scene while allocations fail, and then again
 * with the handles that it got, when none may. */
#ifndef TESTS_FAULTY_STARVED_H
#define TESTS_FAULTY_STARVED_H

#include "tests/library/support.h"

#define SUCCEEDS(call) starved_judge(call, #call)

/* Whether it is a success. It ends the program unless an error is one that the failure explains. */
bool starved_judge(int code, const char *call);

struct scene {
    const char *name;
    void (*play)(fftd_client *client);
};

/* The last has no name. */
extern const struct scene starved_scenes[];

/* Frees the handles that the scenes hold. */
void starved_release(fftd_client *client);

#endif
