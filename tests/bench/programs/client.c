#include "tests/bench/programs/client.h"

#include "tests/bench/programs/program.h"

void client_require(int result, const char *call)
{
    if (result)
        program_fail("%s: %s: %s", call, fftd_error_name(result), fftd_last_error());
}

fftd_client *client_connect(void)
{
    return client_connect_with((struct fftd_options){ 0 });
}

fftd_client *client_connect_with(struct fftd_options options)
{
    options.size = sizeof options;
    options.reconnect_ms = FFTD_NO_RECONNECT;
    fftd_client *client;
    client_require(fftd_connect_with(&options, &client), "fftd_connect_with");
    return client;
}

void *client_allocate(fftd_client *client, uint64_t bytes)
{
    void *memory;
    client_require(fftd_alloc(client, bytes, &memory), "fftd_alloc");
    return memory;
}
