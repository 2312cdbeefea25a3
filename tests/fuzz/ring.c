/* An input is the script of a client that scribbles on its ring, beside a bystander. It must harm
 * only itself, and afterwards the daemon's usage must return to zero. Until it touches more than
 * the members of new entries, each of those must get exactly one answer. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"
#include "tests/fuzz/bystander.h"
#include "tests/fuzz/own_daemon.h"
#include "tests/fuzz/supplies.h"
#include "tests/fuzz/support.h"

#define MOST_STEPS 16
#define LONGEST_BURST 60
#define FLICKERS 2000
#define BUFFER_BYTES (32 * KIB)
#define TAPS 8

_Static_assert((MOST_STEPS + 1) * LONGEST_BURST < TALK_MOST_REQUESTS, "every entry has an id");

enum subject { PLAIN_PLAN, FILTER_PLAN, FILTER_STREAM, SPECTRA_STREAM, SUBJECT_COUNT };

static struct talk talk;
static struct bystander bystander;
static struct choices choices;
static struct scribbler {
    int ring_descriptor;
    char *memory;
    uint64_t buffer, tuning, taps; /* the taps also serve as a window */
    uint64_t subjects[SUBJECT_COUNT], sequences[SUBJECT_COUNT];
} own;
static uint64_t inputs, entries, entries_that_ran;

static void open_scribbler(void)
{
    talk_open(&talk, own_daemon_connect(false));
    own = (struct scribbler){ .ring_descriptor = supply_ring(&talk) };
    own.buffer = supply_buffer(&talk, BUFFER_BYTES, &own.memory);
    own.taps = supply_array(&talk, DTYPE_F32, TAPS);
    own.tuning = supply_array(&talk, DTYPE_F64, 1);
    own.subjects[PLAIN_PLAN] = supply_plan(&talk, BYSTANDER_SPEC);
    own.subjects[FILTER_PLAN] =
        supply_plan(&talk, "convolve f32 2x8 filter_shape=8 mode=circular window=own tunings=1");
    own.subjects[FILTER_STREAM] = supply_stream(
        &talk, "convolve f32 8 filter_shape=8 tunings=1 block=4", own.taps, own.tuning);
    own.subjects[SPECTRA_STREAM] =
        supply_stream(&talk, "fft cu8 64 frame=16 form=power reduce=mean group=3", 0, 0);
}

static void close_scribbler(void)
{
    talk_close(&talk);
    close(own.ring_descriptor);
    munmap(own.memory, BUFFER_BYTES);
}

/* Small numbers are handles, of this client and of the bystander. */
static uint64_t choose_number(void)
{
    return choose(&choices, 2) ? choose_edge(&choices) : choose(&choices, 12);
}

static struct ring_entry valid_entry(enum subject subject, uint64_t size)
{
    struct ring_entry entry = { .op = subject < FILTER_STREAM ? RING_RUN : RING_PUSH,
                                .subject = own.subjects[subject],
                                .input_buffer = own.buffer,
                                .output_buffer = own.buffer,
                                .output_offset = BUFFER_BYTES / 2,
                                .filter = own.taps,
                                .tuning = own.tuning };
    if (entry.op == RING_PUSH) {
        entry.sequence = own.sequences[subject]++;
        entry.count = size;
        entry.flags = size % 8 ? 0 : RING_FLUSHES;
        if (subject == FILTER_STREAM)
            entry.flags |= (size % 3 ? 0 : RING_HAS_FILTER) | (size % 5 ? 0 : RING_HAS_TUNING);
    } else {
        entry.rows = size;
        entry.window = own.taps;
        entry.flags =
            (size % 2 ? RING_HAS_ROWS : 0) |
            (subject == FILTER_PLAN ? RING_HAS_FILTER | RING_HAS_WINDOW | RING_HAS_TUNING : 0);
    }
    return entry;
}

static void submit(void)
{
    enum subject subject = choose(&choices, SUBJECT_COUNT);
    struct ring_entry entry = valid_entry(subject, choose(&choices, 128));
    uint64_t *members[] = { &entry.subject,       &entry.input_buffer,  &entry.input_offset,
                            &entry.output_buffer, &entry.output_offset, &entry.deadline_us,
                            &entry.rows,          &entry.filter,        &entry.window,
                            &entry.sequence,      &entry.count,         &entry.lost,
                            &entry.tuning };
    while (choose(&choices, 2)) {
        uint64_t *member = members[choose(&choices, COUNT_OF(members))];
        *member = choose_number();
    }
    if (choose_rarely(&choices, 8))
        entry.op = (uint16_t)choose_number();
    if (choose_rarely(&choices, 8))
        entry.flags = (uint16_t)choose_number();
    if (choose_rarely(&choices, 8))
        entry.priority = (uint32_t)choose_number();
    talk_submit(&talk, &entry);
}

/* A few of these go round the ring. */
static void submit_burst(void)
{
    enum subject subject = choose(&choices, SUBJECT_COUNT);
    if (!talk.is_unruly)
        talk_settle(&talk); /* so that the ring has room */
    for (unsigned left = LONGEST_BURST - choose(&choices, LONGEST_BURST); left > 0; left--) {
        struct ring_entry entry = valid_entry(subject, left);
        talk_submit(&talk, &entry);
    }
}

static void send_wake(void)
{
    talk_begin_notice(&talk, "wake");
    talk_send(&talk, 0, -1);
}

static void send_request(void)
{
    static const char *const requests[][2] = { { "cancel", "job" }, { "free", "handle" } };
    const char *const *request = requests[choose(&choices, COUNT_OF(requests))];
    uint64_t target = talk.request_count - 1 - choose(&choices, 16) % talk.request_count;
    talk_begin(&talk, request[0]);
    writer_u64(&talk.writer, request[1], target);
    talk_send(&talk, 0, -1);
}

static void let_bystander_go_on(void)
{
    bystander_go_on(&bystander);
}

/* In an entry that the daemon may be reading or is about to, or anywhere. */
static volatile uint64_t *choose_word(void)
{
    if (choose_rarely(&choices, 4)) {
        size_t high = choose(&choices, 256), index = high << 8 | choose(&choices, 256);
        return (uint64_t *)talk.ring + index % (sizeof *talk.ring / sizeof(uint64_t));
    }
    uint32_t place = talk.ring->submitted - choose(&choices, 4);
    struct ring_entry *entry = &talk.ring->entries[place % RING_ENTRIES];
    return (uint64_t *)entry + choose(&choices, sizeof *entry / sizeof(uint64_t));
}

static void scribble_on_word(void)
{
    volatile uint64_t *word = choose_word();
    *word = choose_number();
}

/* A step forwards submits old or blank entries, and one backwards is a step of nearly 2^32. */
static void scribble_on_count(void)
{
    struct ring *ring = talk.ring;
    _Atomic uint32_t *counts[] = {
        &ring->submitted,     &ring->submitted,     &ring->completed,
        &ring->socket_writes, &ring->daemon_sleeps, &ring->client_sleeps
    };
    _Atomic uint32_t *count = counts[choose(&choices, COUNT_OF(counts))];
    uint32_t step = (uint32_t)choose_number();
    *count += choose_rarely(&choices, 4) ? -step : step;
}

/* Hunts for a value that the daemon reads again after it has checked it. */
static void flicker(void)
{
    submit();
    volatile uint64_t *word = choose(&choices, 4) ? choose_word() : (void *)&talk.ring->submitted;
    uint64_t values[] = { choose_number(), *word };
    for (int i = 0; i < FLICKERS; i++) {
        *word = values[i % 2];
        if (i % (FLICKERS / 4) == 0)
            send_wake();
    }
}

static void punch_hole(void)
{
    off_t start = (off_t)choose(&choices, 9) * 4096,
          bytes = (1 + (off_t)choose(&choices, 9)) * 4096;
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    CHECK(TEMP_FAILURE_RETRY(fallocate(own.ring_descriptor, mode, start, bytes)) == 0);
}

static void scribble(void)
{
    static void (*const ways[])(void) = { scribble_on_word, scribble_on_count, scribble_on_count,
                                          flicker, punch_hole };
    talk.is_unruly = true;
    ways[choose(&choices, COUNT_OF(ways))]();
    if (!choose_rarely(&choices, 4))
        send_wake();
}

static void report(void)
{
    printf("jobs: %" PRIu64 " of %" PRIu64 " entries ran to a result\n", entries_that_ran, entries);
    fflush(stdout);
    CHECK(inputs < 100 || entries_that_ran > entries / 10);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    /* The scribbler cannot fill a limit that it shares with the bystander. */
    own_daemon_start(OWN_DAEMON_MANY_JOBS);
    atexit(report);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const steps[])(void) = { submit,       submit,   submit,   submit_burst,
                                           send_request, scribble, scribble, let_bystander_go_on };
    choices = (struct choices){ data, size };
    bool hangs_up = choose_rarely(&choices, 8), scribbles = !choose_rarely(&choices, 3);
    open_scribbler();
    bystander_open(&bystander);
    for (int i = 0; i < MOST_STEPS && choices.left; i++) {
        void (*step)(void) = steps[choose(&choices, COUNT_OF(steps))];
        (step == scribble && !scribbles ? submit_burst : step)();
    }
    bystander_go_on(&bystander);
    if (!hangs_up)
        talk_finish(&talk);

    inputs++;
    for (struct sent *sent = talk.requests; sent < talk.requests + talk.request_count; sent++) {
        entries += sent->is_job;
        entries_that_ran += sent->is_job && sent->is_answered && !sent->has_failed;
    }
    close_scribbler();
    bystander_go_on(&bystander);
    bystander_close(&bystander);
    own_daemon_check_idle();
    return 0;
}
