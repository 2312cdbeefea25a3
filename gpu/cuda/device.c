#include "gpu/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "gpu/cuda/evaluate.h"
#include "gpu/cuda/move.h"
#include "gpu/cuda/programs.h"
#include "gpu/cuda/stages.h"
#include "protocol/common/clock.h"
#include "protocol/common/macros.h"

#define EVENT_THREAD_SLACK_NS (400 * NS_PER_MS)

int cuda_failure(const struct device *device, int code, const char *call, const char *cause,
                 struct fault *fault)
{
    /* Only a sticky error outlasts being read, and then every call returns it. */
    (void)cudaGetLastError();
    cudaError_t state = cudaStreamQuery(device->streams[QUEUE_COMPUTE]);
    if (state != cudaSuccess && state != cudaErrorNotReady)
        return fault_set(fault, FAULT_DEVICE_LOST, "%s: %s", call, cudaGetErrorString(state));
    return fault_set(fault, code, "%s: %s", call, cause);
}

int cuda_result(const struct device *device, cudaError_t error, const char *call,
                struct fault *fault)
{
    if (error == cudaSuccess)
        return 0;
    int code = error == cudaErrorMemoryAllocation ? FAULT_NO_MEMORY : FAULT_FAILED;
    return cuda_failure(device, code, call, cudaGetErrorString(error), fault);
}

void cuda_note(struct device *device, cudaError_t error, const char *call)
{
    if (!device->first_failure.code)
        cuda_result(device, error, call, &device->first_failure);
}

int cuda_select(const struct device *device, struct fault *fault)
{
    return cuda_result(device, cudaSetDevice(device->index), "cudaSetDevice", fault);
}

int cuda_start(unsigned threads, unsigned *device_count, struct fault *fault)
{
    int count = 0, driver = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    *device_count = (unsigned)count;
    if (error == cudaSuccess && count > 0)
        return 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return fault_set(fault, FAULT_FAILED,
                         "CUDA cannot start: the NVIDIA driver (libcuda.so.1) is not installed");
    return fault_set(fault, FAULT_FAILED,
                     "CUDA cannot start: %s (the driver supports CUDA %d.%d; this build needs %d)",
                     cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error),
                     driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
}

struct device_identity cuda_identify(unsigned index)
{
    struct device_identity identity = { .uuid = "GPU" };
    struct cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, (int)index) != cudaSuccess)
        return (struct device_identity){ 0 };
    snprintf(identity.bus_id, sizeof identity.bus_id, "%08X:%02X:%02X.0",
             (unsigned)properties.pciDomainID, (uint8_t)properties.pciBusID,
             (uint8_t)properties.pciDeviceID);
    for (size_t i = 0, used = strlen(identity.uuid); i < sizeof properties.uuid.bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        used += (size_t)snprintf(identity.uuid + used, sizeof identity.uuid - used, "%s%02x",
                                 starts_group ? "-" : "", (uint8_t)properties.uuid.bytes[i]);
    }
    return identity;
}

static cudaError_t create_streams(struct device *device)
{
    int lowest, highest;
    cudaError_t error = cudaDeviceGetStreamPriorityRange(&lowest, &highest);
    for (int queue = 0; queue < QUEUE_COUNT && error == cudaSuccess; queue++)
        error = cudaStreamCreateWithPriority(&device->streams[queue], cudaStreamNonBlocking,
                                             queue >= QUEUE_EXPRESS ? highest : lowest);
    return error;
}

/* A context starts a driver thread that wakes ten times a second with nothing to do, which is
 * nearly all that an idle daemon costs. The thread inherits our timer slack, which delays only
 * those timeouts: a device's event still wakes it at once. */
static cudaError_t create_context(int index)
{
    int own_slack = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, EVENT_THREAD_SLACK_NS);
    cudaError_t error = cudaSetDevice(index);
    prctl(PR_SET_TIMERSLACK, (unsigned long)own_slack);
    return error;
}

static cudaError_t set_up(struct device *device, struct device_info *info)
{
    struct cudaDeviceProp properties;
    cudaError_t error = create_context(device->index);
    if (error == cudaSuccess)
        error = cudaGetDeviceProperties(&properties, device->index);
    if (error != cudaSuccess)
        return error;
    if (!properties.canUseHostPointerForRegisteredMem)
        return cudaErrorHostMemoryNotRegistered;
    *info = (struct device_info){
        .memory_bytes = properties.totalGlobalMem,
        .most_programs = (unsigned)properties.multiProcessorCount / 2,
        .fixes_count = true,
    };
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    error = create_streams(device);
    cudaError_t (*const loads[])(void) = { cuda_load_move, cuda_load_stages_single,
                                           cuda_load_stages_double, cuda_load_evaluate_single,
                                           cuda_load_evaluate_double };
    for (size_t i = 0; i < COUNT_OF(loads) && error == cudaSuccess; i++)
        error = loads[i]();
    int shared_bytes = (int)properties.sharedMemPerBlockOptin;
    if (error == cudaSuccess)
        error = cuda_load_programs_single(shared_bytes, &device->program_work_bytes[0]);
    if (error == cudaSuccess)
        error = cuda_load_programs_double(shared_bytes, &device->program_work_bytes[1]);
    return error;
}

static const char *why_unusable(int index, cudaError_t error)
{
    int mode = cudaComputeModeDefault;
    (void)cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, index);
    if (error == cudaErrorHostMemoryNotRegistered)
        return "its driver cannot address host memory in place";
    if (error == cudaErrorDevicesUnavailable && mode == cudaComputeModeExclusiveProcess)
        return "it is in exclusive-process mode, and another process has it";
    return mode == cudaComputeModeProhibited ? "its compute mode is prohibited"
                                             : cudaGetErrorString(error);
}

int cuda_open(unsigned index, struct device **result, struct device_info *info, struct fault *fault)
{
    *result = NULL;
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return fault_no_memory(fault);
    device->index = (int)index;
    cudaError_t error = set_up(device, info);
    if (error != cudaSuccess) {
        cuda_close(device);
        return fault_set(fault, FAULT_FAILED, "cannot open GPU %u: %s", index,
                         why_unusable((int)index, error));
    }
    *result = device;
    return 0;
}

void cuda_close(struct device *device)
{
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        if (device->streams[queue])
            (void)cudaStreamDestroy(device->streams[queue]);
    free(device);
}
