/* starved_client SCENE RECONNECT_MS, under scarcity.so. It prints each error that it got. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/faulty/starved.h"
#include "tests/faulty/trigger.h"
#include "tests/library/work.h"

#define HANG_S 30
#define MOST_DESCRIPTORS 256

static struct trigger *trigger;
static bool may_meet_lost_handle, has_met_lost_handle;
static struct fftd_options options = { .size = sizeof options,
                                       .connections = 3,
                                       .copy_threads = 2 };

/* With a short patience, a busy machine is enough to make the daemon seem away. */
static bool is_impatience(int code)
{
    return code == FFTD_UNREACHABLE && options.reconnect_ms > 0;
}

bool starved_judge(int code, const char *call)
{
    if (!code)
        return true;
    printf("%s: %s: %s\n", call, fftd_error_name(code), fftd_last_error());
    fflush(stdout);
    if (may_meet_lost_handle && code == FFTD_NO_MEMORY &&
        strstr(fftd_last_error(), "make a new one")) {
        has_met_lost_handle = true;
        return false;
    }
    bool names_cause = strcasestr(fftd_last_error(), "memory") ||
                       strstr(fftd_last_error(), "Too many open files") ||
                       strstr(fftd_last_error(), "No space");
    bool is_shortage = code == FFTD_NO_MEMORY || code == FFTD_LIMIT || code == FFTD_UNREACHABLE;
    assert_true(is_impatience(code) ||
                (trigger->last && trigger->fired && is_shortage && names_cause));
    return false;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void assert_serves(fftd_client *client)
{
    struct work *work = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    while (!SUCCEEDS(fftd_run(client, &work->spec, work->input, work->output)))
        continue;
    work_check(work);
}

int main(int argc, char **argv)
{
    trigger = trigger_open("FFTD_SCARCE");
    if (argc != 3 || !trigger || !getenv("FFTD_ADDRESS"))
        return EXIT_FAILURE;
    const struct scene *scene = starved_scenes;
    while (scene->name && strcmp(scene->name, argv[1]) != 0)
        scene++;
    if (!scene->name)
        return EXIT_FAILURE;
    options.reconnect_ms = strtol(argv[2], NULL, 10);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    alarm(HANG_S);
    int descriptors = open_descriptors();

    fftd_client *client;
    if (strcmp(scene->name, "connect") == 0) {
        bool is_connected = SUCCEEDS(fftd_connect(NULL, &client));
        assert_true(is_connected == (client != NULL));
        fftd_close(client);
    }
    uint64_t last = trigger->last;
    trigger->last = 0;
    while (!SUCCEEDS(fftd_connect_with(&options, &client)))
        continue;
    trigger->last = last;
    scene->play(client);
    trigger->last = 0;

    assert_serves(client);
    may_meet_lost_handle = trigger->fired;
    scene->play(client);
    may_meet_lost_handle = false;
    if (has_met_lost_handle) {
        starved_release(client);
        scene->play(client);
    }
    starved_release(client);
    assert_no_outcome_left(client);
    support_await_usage(client, "jobs", 0);
    support_await_usage(client, "buffers", 0);
    if (strcmp(scene->name, "repeat") != 0) /* fftd_run() keeps its plan */
        support_await_usage(client, "plans", 0);
    trigger->last = last;
    fftd_close(client);
    assert_int_equal(open_descriptors(), descriptors);
    return EXIT_SUCCESS;
}
