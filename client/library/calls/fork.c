#include "client/library/calls/fork.h"

#include "client/library/calls/buffer.h"
#include "client/library/calls/client.h"
#include "client/library/error.h"

static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, fftd_client) clients;
static pthread_once_t install_once = PTHREAD_ONCE_INIT;
static bool installed;

static void lock_all(void)
{
    fftd_client *client;
    pthread_mutex_lock(&clients_lock);
    LIST_FOREACH (client, &clients, in_process)
        pool_lock(&client->pool);
}

static void unlock_all(void)
{
    fftd_client *client;
    LIST_FOREACH (client, &clients, in_process)
        pthread_mutex_unlock(&client->pool.lock);
    pthread_mutex_unlock(&clients_lock);
}

static void disown_all(void)
{
    fftd_client *client;
    LIST_FOREACH (client, &clients, in_process) {
        client->inherited = true;
        pool_close_descriptors(&client->pool);
        copier_disown(&client->pool.copier);
        buffers_discard_unfinished(client);
    }
    unlock_all();
}

static void install_handlers(void)
{
    installed = pthread_atfork(lock_all, unlock_all, disown_all) == 0;
}

int fork_watch(fftd_client *client)
{
    pthread_once(&install_once, install_handlers);
    if (!installed)
        return fault_no_memory(error_latest());
    pthread_mutex_lock(&clients_lock);
    LIST_INSERT_HEAD(&clients, client, in_process);
    pthread_mutex_unlock(&clients_lock);
    return 0;
}

void fork_forget(fftd_client *client)
{
    pthread_mutex_lock(&clients_lock);
    LIST_REMOVE(client, in_process);
    pthread_mutex_unlock(&clients_lock);
}
