#include "tests/fuzz/bystander.h"

#include <complex.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/own_daemon.h"
#include "tests/fuzz/supplies.h"
#include "tests/fuzz/support.h"

#define LENGTH 16
#define POINTS (2 * LENGTH)
#define BUFFER_BYTES 4096

/* The buffer holds an impulse in each row of the input, then the output, then zeros. */
static void submit(struct bystander *bystander)
{
    float complex *values = (void *)bystander->memory;
    values[0] = values[LENGTH] = ++bystander->height;
    struct ring_entry entry = { .op = RING_RUN,
                                .subject = bystander->plan,
                                .input_buffer = bystander->buffer,
                                .output_buffer = bystander->buffer,
                                .output_offset = sizeof(float complex[POINTS]) };
    talk_submit(&bystander->talk, &entry);
}

static void check(struct bystander *bystander)
{
    struct talk *talk = &bystander->talk;
    talk_settle(talk);
    CHECK(!talk->is_unruly && !talk->requests[talk->request_count - 1].has_failed);
    const float complex *values = (void *)bystander->memory;
    for (int i = 0; i < (int)(BUFFER_BYTES / sizeof *values); i++) {
        bool is_set = i < POINTS ? i % LENGTH == 0 : i < 2 * POINTS;
        CHECK(values[i] == (is_set ? bystander->height : 0));
    }
}

void bystander_open(struct bystander *bystander)
{
    struct talk *talk = &bystander->talk;
    talk_open(talk, own_daemon_connect(false));
    close(supply_ring(talk));
    bystander->buffer = supply_buffer(talk, BUFFER_BYTES, &bystander->memory);
    bystander->plan = supply_plan(talk, BYSTANDER_SPEC);
    bystander->height = 0;
    submit(bystander);
}

void bystander_close(struct bystander *bystander)
{
    check(bystander);
    talk_close(&bystander->talk);
    munmap(bystander->memory, BUFFER_BYTES);
}

void bystander_go_on(struct bystander *bystander)
{
    check(bystander);
    submit(bystander);
}
