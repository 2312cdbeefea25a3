#include "client/fftw/settings.h"

#include <pthread.h>
#include <stdio.h>

static struct offload_settings settings;

static void start(void)
{
    const char *mistake = offload_read_environment(&settings);
    if (mistake)
        fprintf(stderr, "fftd: warning: FFTs run on the CPU: %s\n", mistake);
    offload_start(&settings);
}

const struct offload_settings *settings_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return &settings;
}

__attribute__((destructor)) static void report(void)
{
    offload_report();
}
