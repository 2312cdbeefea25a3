/* The backend's FFT calls, through cuFFT. */
#ifndef GPU_CUDA_FFT_H
#define GPU_CUDA_FFT_H

#include "gpu/backend.h"

uint64_t cuda_fft_bytes(const struct fft_key *key);
bool cuda_may_compile(const struct fft_key *key);
int cuda_fft_create(struct device *device, const struct fft_key *key, struct device_fft **result,
                    uint64_t *work_bytes, struct fault *fault);
void cuda_fft_destroy(struct device *device, struct device_fft *fft);
void cuda_fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                  void *output, void *work, uint64_t count);

#endif
