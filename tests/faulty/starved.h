/* A user of libfftd whose calls may fail. It plays a scene while allocations fail, and then again
 * with the handles that it got, when none may. */
#ifndef TESTS_FAULTY_STARVED_H
#define TESTS_FAULTY_STARVED_H

#include "tests/library/work.h"

#define SUCCEEDS(call) starved_judge(call, #call)

/* Whether it is a success. It ends the program unless an error is one that the failure explains. */
bool starved_judge(int code, const char *call);

/* To the library this is a daemon that died and is back at once, without the client's handles. */
void starved_cut_connections(void);

/* Checks its result if it has one, and destroys it. */
void starved_end_work(struct work *work, bool has_result);

void starved_play_device(fftd_client *client);
void starved_play_reconnect_device(fftd_client *client);

struct scene {
    const char *name;
    void (*play)(fftd_client *client);
};

/* The last has no name. */
extern const struct scene starved_scenes[];

/* Frees the handles that the scenes hold. */
void starved_release(fftd_client *client);

#endif
