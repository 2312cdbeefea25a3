/* The CUDA backend: memory, copies and events. A failure to release something is not reported,
 * since nothing can be done about it and a lost device shows at its next event. */
#include "gpu/cuda/bandwidth.h"
#include "gpu/cuda/device.h"
#include "gpu/cuda/evaluate.h"
#include "gpu/cuda/fft.h"
#include "gpu/cuda/move.h"
#include "gpu/cuda/programs.h"
#include "gpu/cuda/stages.h"

static _Atomic uint64_t mapping_count;

static void stop(void)
{
}

static uint64_t mappings(void)
{
    return mapping_count;
}

static int pin(struct device *device, void *memory, uint64_t bytes, struct fault *fault)
{
    if (cuda_select(device, fault))
        return fault->code;
    unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
    cudaError_t error = cudaHostRegister(memory, bytes, flags);
    mapping_count++;
    return cuda_result(device, error, "cudaHostRegister", fault);
}

static void unpin(struct device *device, void *memory)
{
    (void)cudaSetDevice(device->index);
    (void)cudaHostUnregister(memory);
}

static int allocate(struct device *device, uint64_t bytes, void **memory, struct fault *fault)
{
    if (cuda_select(device, fault))
        return fault->code;
    cudaError_t error = cudaMalloc(memory, bytes);
    mapping_count++;
    return cuda_result(device, error, "cudaMalloc", fault);
}

static void release(struct device *device, void *memory)
{
    (void)cudaSetDevice(device->index);
    (void)cudaFree(memory);
}

static int write_memory(struct device *device, void *target, const void *source, uint64_t bytes,
                        struct fault *fault)
{
    if (cuda_select(device, fault) ||
        cuda_result(
            device,
            cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread),
            "cudaMemcpyAsync", fault))
        return fault->code;
    return cuda_result(device, cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize",
                       fault);
}

static int event_create(struct device *device, bool timed, struct device_event **event,
                        struct fault *fault)
{
    cudaEvent_t made = NULL;
    unsigned flags = timed ? cudaEventDefault : cudaEventDisableTiming;
    if (cuda_select(device, fault) ||
        cuda_result(device, cudaEventCreateWithFlags(&made, flags), "cudaEventCreate", fault))
        return fault->code;
    *event = (struct device_event *)made;
    return 0;
}

static void event_destroy(struct device *device, struct device_event *event)
{
    (void)cudaEventDestroy((cudaEvent_t)event);
}

static void attach(struct device *device)
{
    cuda_note(device, cudaSetDevice(device->index), "cudaSetDevice");
}

static void copy(struct device *device, enum queue queue, const struct device_copy *rows)
{
    cudaStream_t stream = device->streams[queue];
    if (rows->height == 1)
        cuda_note(
            device,
            cudaMemcpyAsync(rows->target, rows->source, rows->width, cudaMemcpyDefault, stream),
            "cudaMemcpyAsync");
    else
        cuda_note(device,
                  cudaMemcpy2DAsync(rows->target, rows->target_pitch, rows->source,
                                    rows->source_pitch, rows->width, rows->height,
                                    cudaMemcpyDefault, stream),
                  "cudaMemcpy2DAsync");
}

static void move(struct device *device, enum queue queue, const struct moves *moves)
{
    cuda_note(device, cuda_move(moves, device->streams[queue]), "cudaLaunchKernel");
}

static void zero(struct device *device, enum queue queue, void *memory, uint64_t bytes)
{
    cuda_note(device, cudaMemsetAsync(memory, 0, bytes, device->streams[queue]), "cudaMemsetAsync");
}

static void run_stage(struct device *device, enum queue queue, const struct stage *stage)
{
    cuda_note(
        device,
        (stage->is_double ? cuda_stage_double : cuda_stage_single)(stage, device->streams[queue]),
        "cudaLaunchKernel");
}

static void run_programs(struct device *device, enum queue queue, const struct programs *programs)
{
    cuda_note(
        device,
        (programs->is_double ? cuda_run_programs_double : cuda_run_programs_single)(
            programs, device->program_work_bytes[programs->is_double], device->streams[queue]),
        "cudaLaunchKernel");
}

static void run_gather(struct device *device, enum queue queue, const struct gather *gather)
{
    cuda_note(device, cuda_gather(gather, device->streams[queue]), "cudaLaunchKernel");
}

static void run_evaluation(struct device *device, enum queue queue, const struct evaluation *pass)
{
    cuda_note(device,
              (pass->expression.has_double ? cuda_evaluate_double
                                           : cuda_evaluate_single)(pass, device->streams[queue]),
              "cudaLaunchKernel");
}

static void run_bandwidth_test(struct device *device, enum queue queue,
                               const struct bandwidth_test *test)
{
    cuda_note(device, cuda_bandwidth_test(test, device->streams[queue]), "cudaLaunchKernel");
}

/* Without its events nobody can tell when the device has let go of a client's memory. */
static void note_event(struct device *device, cudaError_t error, const char *call)
{
    if (error != cudaSuccess)
        fault_set(&device->first_failure, FAULT_DEVICE_LOST, "%s: %s", call,
                  cudaGetErrorString(error));
}

static void event_record(struct device *device, enum queue queue, struct device_event *event)
{
    note_event(device, cudaEventRecord((cudaEvent_t)event, device->streams[queue]),
               "cudaEventRecord");
}

static void event_await(struct device *device, enum queue queue, struct device_event *event)
{
    note_event(device, cudaStreamWaitEvent(device->streams[queue], (cudaEvent_t)event, 0),
               "cudaStreamWaitEvent");
}

static int check(struct device *device, struct fault *fault)
{
    if (!device->first_failure.code)
        return 0;
    *fault = device->first_failure;
    if (fault->code != FAULT_DEVICE_LOST)
        device->first_failure.code = 0;
    return fault->code;
}

static int event_query(struct device *device, struct device_event *event, struct fault *fault)
{
    cudaError_t error = cudaEventQuery((cudaEvent_t)event);
    if (error == cudaSuccess || error == cudaErrorNotReady)
        return error == cudaSuccess ? 0 : FAULT_BUSY;
    return fault_set(fault, FAULT_DEVICE_LOST, "%s", cudaGetErrorString(error));
}

static uint64_t event_elapsed_ns(struct device *device, struct device_event *from,
                                 struct device_event *to)
{
    float milliseconds = 0;
    note_event(device, cudaEventElapsedTime(&milliseconds, (cudaEvent_t)from, (cudaEvent_t)to),
               "cudaEventElapsedTime");
    return milliseconds > 0 ? (uint64_t)((double)milliseconds * 1e6) : 0;
}

const struct backend fftd_backend = {
    .version = FFTD_VERSION,
    .name = "cuda",
    .start = cuda_start,
    .stop = stop,
    .identify = cuda_identify,
    .open = cuda_open,
    .close = cuda_close,
    .pin = pin,
    .unpin = unpin,
    .fft_bytes = cuda_fft_bytes,
    .may_compile = cuda_may_compile,
    .fft_create = cuda_fft_create,
    .fft_destroy = cuda_fft_destroy,
    .allocate = allocate,
    .release = release,
    .mappings = mappings,
    .write = write_memory,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .attach = attach,
    .copy = copy,
    .move = move,
    .zero = zero,
    .stage = run_stage,
    .gather = run_gather,
    .evaluate = run_evaluation,
    .run_programs = run_programs,
    .bandwidth_test = run_bandwidth_test,
    .fft_run = cuda_fft_run,
    .event_record = event_record,
    .event_await = event_await,
    .check = check,
    .event_query = event_query,
    .event_elapsed_ns = event_elapsed_ns,
};
