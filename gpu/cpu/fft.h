/* FFTs through FFTW. Every call is thread-safe, once cpu_fft_start() has returned. */
#ifndef GPU_CPU_FFT_H
#define GPU_CPU_FFT_H

#include "gpu/backend.h"

struct cpu_fft;

int cpu_fft_start(struct fault *fault);
void cpu_fft_stop(void);

/* Includes what FFTW allocates while it runs, because it aborts if that fails. */
uint64_t cpu_fft_bytes(const struct fft_key *key);

/* The key's count does not matter: a plan runs any number of transforms. */
int cpu_fft_create(const struct fft_key *key, struct cpu_fft **result, struct fault *fault);
void cpu_fft_destroy(struct cpu_fft *fft);

/* Ask before a run: FAULT_NO_MEMORY if the system would refuse what FFTW then allocates. */
int cpu_fft_check_room(const struct cpu_fft *fft, struct fault *fault);
void cpu_fft_run(const struct cpu_fft *fft, void *input, void *output, uint64_t count);

#endif
