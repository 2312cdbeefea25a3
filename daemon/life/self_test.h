/* Runs a transform with a known result through both lanes of every worker. */
#ifndef DAEMON_LIFE_SELF_TEST_H
#define DAEMON_LIFE_SELF_TEST_H

#include "daemon/memory/pinner.h"

struct self_test {
    /* Set by the caller. */
    struct engine *engine;
    struct pinner *pinner;
    struct share *share;
    struct submission *submission;
    void (*on_done)(struct self_test *test, const struct fault *fault); /* NULL: success */
    /* Unless this is NULL, a worker that fails is dropped, as long as another is left. */
    void (*on_unusable)(const struct fault *cause);

    struct region region;
    struct prepared *prepared;
    struct job_sink sink;
    unsigned round;
    bool is_running;
    struct fault fault;
};

/* On success on_done follows, from a later turn of the loop. */
int self_test_start(struct self_test *test, struct fault *fault);

#endif
