/* The faulty backend's calls that queue work, and those that tell how it went. `struct backend`
 * describes each. */
#ifndef TESTS_FAULTY_ORDERS_H
#define TESTS_FAULTY_ORDERS_H

#include "tests/faulty/device.h"

int orders_event_create(struct device *device, bool timed, struct device_event **event,
                        struct fault *fault);
void orders_event_destroy(struct device *device, struct device_event *event);
void orders_attach(struct device *device);
void orders_copy(struct device *device, enum queue queue, const struct device_copy *rows);
void orders_move(struct device *device, enum queue queue, const struct moves *moves);
void orders_zero(struct device *device, enum queue queue, void *memory, uint64_t bytes);
void orders_stage(struct device *device, enum queue queue, const struct stage *stage);
void orders_gather(struct device *device, enum queue queue, const struct gather *gather);
void orders_evaluation(struct device *device, enum queue queue, const struct evaluation *pass);
void orders_run_programs(struct device *device, enum queue queue, const struct programs *programs);
void orders_bandwidth_test(struct device *device, enum queue queue,
                           const struct bandwidth_test *test);
void orders_fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                    void *output, void *work, uint64_t count);
void orders_event_record(struct device *device, enum queue queue, struct device_event *event);
void orders_event_await(struct device *device, enum queue queue, struct device_event *event);
int orders_check(struct device *device, struct fault *fault);
int orders_event_query(struct device *device, struct device_event *event, struct fault *fault);
uint64_t orders_event_elapsed_ns(struct device *device, struct device_event *from,
                                 struct device_event *to);

#endif
