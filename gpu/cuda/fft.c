#include "gpu/cuda/fft.h"

#include <cufftXt.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/cuda/device.h"
#include "gpu/factors.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

struct device_fft {
    cufftHandle handle;
    int direction;
    cudaStream_t stream; /* as last set on the handle */
    void *work;
};

static int fft_result(const struct device *device, cufftResult result, const char *call,
                      struct fault *fault)
{
    static const char *const causes[] = {
        [CUFFT_INVALID_PLAN] = "invalid plan",
        [CUFFT_ALLOC_FAILED] = "out of memory",
        [CUFFT_INVALID_TYPE] = "invalid type",
        [CUFFT_INVALID_VALUE] = "invalid value",
        [CUFFT_INTERNAL_ERROR] = "internal error (are libnvrtc and libnvJitLink installed?)",
        [CUFFT_EXEC_FAILED] = "execution failed",
        [CUFFT_SETUP_FAILED] = "the library could not start",
        [CUFFT_INVALID_SIZE] = "this size is not supported",
        [CUFFT_UNALIGNED_DATA] = "an array is not aligned",
        [CUFFT_INVALID_DEVICE] = "the plan is of another device",
        [CUFFT_NO_WORKSPACE] = "the plan has no work area",
        [CUFFT_NOT_IMPLEMENTED] = "not implemented",
        [CUFFT_NOT_SUPPORTED] = "not supported",
        /* By number, since the headers before cuFFT 12 lack their names. */
        [17] = "a library that it loads is missing (are libnvrtc and libnvJitLink installed?)",
        [18] = "NVRTC could not compile a kernel (is libnvrtc of the same release as libcufft?)",
        [19] = "nvJitLink could not link a kernel (is it of the same release as libcufft?)",
        [20] = "NVSHMEM failed",
    };
    if (result == CUFFT_SUCCESS)
        return 0;
    char cause[128];
    bool is_known = result < COUNT_OF(causes) && causes[result];
    snprintf(cause, sizeof cause, "cuFFT error %d: %s", (int)result,
             is_known ? causes[result] : "see cufftResult");
    return cuda_failure(device, result == CUFFT_ALLOC_FAILED ? FAULT_NO_MEMORY : FAULT_FAILED, call,
                        cause, fault);
}

/* cuFFT does not tell, and free memory is no guide on a shared card. With cuFFT 12, plans of over
 * 4 MiB hold about four fifths of this, and small ones up to 300 KiB more. */
uint64_t cuda_fft_bytes(const struct fft_key *key)
{
    uint64_t elements = 0;
    for (uint32_t i = 0; i < key->rank; i++) {
        uint64_t length = key->length[i];
        /* Bluestein's method, for primes over 127, keeps a chirp and its padded spectrum. */
        elements += rough_part(length, 127) > 1 ? length + 2 * power_of_two_above(2 * length)
                                                : smaller(length, 64 * KIB);
    }
    return 64 * KIB +
           elements * (key->is_double ? sizeof(cufftDoubleComplex) : sizeof(cufftComplex));
}

/* cuFFT 12 comes with kernels only for long powers of two along one axis. */
bool cuda_may_compile(const struct fft_key *key)
{
    uint64_t points = fft_points(key);
    return key->rank > 1 || points < UINT64_C(1) << 16 || (points & (points - 1)) != 0;
}

static cufftResult make_plan(cufftHandle handle, const struct fft_key *key, size_t *work_bytes)
{
    static const cufftType types[][2] = {
        [FFT_FORWARD] = { CUFFT_C2C, CUFFT_Z2Z },
        [FFT_INVERSE] = { CUFFT_C2C, CUFFT_Z2Z },
        [FFT_FROM_REAL] = { CUFFT_R2C, CUFFT_D2Z },
        [FFT_TO_REAL] = { CUFFT_C2R, CUFFT_Z2D },
    };
    long long lengths[STAGE_AXES];
    for (uint32_t i = 0; i < key->rank; i++)
        lengths[i] = (long long)key->length[i];
    /* The lanes own the work areas, so that two uses never overlap and idle plans stay small. */
    cufftResult result = cufftSetAutoAllocation(handle, 0);
    if (result != CUFFT_SUCCESS)
        return result;
    return cufftMakePlanMany64(handle, (int)key->rank, lengths, NULL, 1, 0, NULL, 1, 0,
                               types[key->kind][key->is_double], (long long)key->count, work_bytes);
}

int cuda_fft_create(struct device *device, const struct fft_key *key, struct device_fft **result,
                    uint64_t *work_bytes, struct fault *fault)
{
    *result = NULL;
    struct device_fft *fft = calloc(1, sizeof *fft);
    if (!fft)
        return fault_no_memory(fault);
    if (cuda_select(device, fault) ||
        fft_result(device, cufftCreate(&fft->handle), "cufftCreate", fault)) {
        free(fft);
        return fault->code;
    }
    size_t work = 0;
    if (fft_result(device, make_plan(fft->handle, key, &work), "cufftMakePlanMany64", fault)) {
        cuda_fft_destroy(device, fft);
        return fault->code;
    }
    bool is_forward = key->kind == FFT_FORWARD || key->kind == FFT_FROM_REAL;
    fft->direction = is_forward ? CUFFT_FORWARD : CUFFT_INVERSE;
    *work_bytes = work;
    *result = fft;
    return 0;
}

/* Nothing can be done about a failure here, and a lost device shows at its next event. */
void cuda_fft_destroy(struct device *device, struct device_fft *fft)
{
    (void)cudaSetDevice(device->index);
    (void)cufftDestroy(fft->handle);
    free(fft);
}

void cuda_fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                  void *output, void *work, uint64_t count)
{
    cufftResult result = CUFFT_SUCCESS;
    if (fft->stream != device->streams[queue])
        result = cufftSetStream(fft->handle, device->streams[queue]);
    if (result == CUFFT_SUCCESS && work != fft->work)
        result = cufftSetWorkArea(fft->handle, work);
    if (result == CUFFT_SUCCESS)
        result = cufftXtExec(fft->handle, input, output, fft->direction);
    fft->stream = result == CUFFT_SUCCESS ? device->streams[queue] : NULL;
    fft->work = result == CUFFT_SUCCESS ? work : NULL;
    if (!device->first_failure.code)
        fft_result(device, result, "cufftXtExec", &device->first_failure);
}
