/* A GPU with its streams, and the translation of CUDA's errors. */
#ifndef GPU_CUDA_DEVICE_H
#define GPU_CUDA_DEVICE_H

#include <cuda_runtime_api.h>

#include "gpu/backend.h"

struct device {
    int index;
    cudaStream_t streams[QUEUE_COUNT];
    unsigned program_work_bytes[2]; /* for single precision, then double */
    struct fault first_failure;     /* of queued work; the worker's thread only */
};

int cuda_start(unsigned threads, unsigned *device_count, struct fault *fault);
struct device_identity cuda_identify(unsigned index);
int cuda_open(unsigned index, struct device **result, struct device_info *info,
              struct fault *fault);
void cuda_close(struct device *device);

/* Makes the device the calling thread's. */
int cuda_select(const struct device *device, struct fault *fault);

/* For a call that failed: FAULT_DEVICE_LOST if the context did not survive it, else `code`. */
int cuda_failure(const struct device *device, int code, const char *call, const char *cause,
                 struct fault *fault);

/* 0 for success. */
int cuda_result(const struct device *device, cudaError_t error, const char *call,
                struct fault *fault);

/* Keeps a failure to queue work for the backend's check(). */
void cuda_note(struct device *device, cudaError_t error, const char *call);

#endif
