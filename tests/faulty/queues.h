/* A device's queues: a thread each, so that work finishes late and queues overlap, as on a GPU. */
#ifndef TESTS_FAULTY_QUEUES_H
#define TESTS_FAULTY_QUEUES_H

#include <pthread.h>
#include <sys/queue.h>

#include "gpu/backend.h"

struct order {
    STAILQ_ENTRY(order) link;
    void (*carry_out)(struct device *device, const struct order *order);
    union {
        struct device_copy copy;
        struct stage stage;
        struct gather gather;
        struct evaluation evaluation;
        struct bandwidth_test bandwidth_test;
        struct moves moves;
        struct programs programs;
        struct {
            struct device_fft *plan;
            void *input, *output, *work;
            uint64_t count; /* the rows from here on must be zero */
        } fft;
        struct {
            struct device_event *event;
            uint64_t generation;
        } mark;
    };
};

struct runner {
    struct queues *queues;
    pthread_t thread;
    pthread_cond_t has_orders;
    STAILQ_HEAD(, order) orders;
};

struct queues {
    struct device *device;
    pthread_mutex_t lock;
    struct runner runners[QUEUE_COUNT];
    unsigned started;
    bool is_stopping;
};

/* queues_stop() undoes it, after a failure too. */
int queues_start(struct queues *queues, struct device *device, struct fault *fault);
void queues_stop(struct queues *queues);

/* Queues a copy of the order. False when out of memory. */
bool queues_add(struct queues *queues, enum queue queue, const struct order *order);

#endif
