#include "tests/faulty/mailboxes.h"

#include "protocol/common/clock.h"
#include "tests/faulty/programs.h"

#define POLL_NS (20 * NS_PER_US)

static struct doorbell *doorbell_at(const struct programs *programs, uint32_t place)
{
    return &programs->mailboxes[place].doorbells[programs->is_double];
}

/* Copies the doorbell, and returns the count of commands, or 0 unless all of a job is posted. */
static uint32_t read_job(const struct programs *programs, uint32_t place, struct doorbell *job)
{
    for (int word = 0; word < DOORBELL_JOB_WORDS; word++) {
        job->words[word] =
            __atomic_load_n(&doorbell_at(programs, place)->words[word], __ATOMIC_ACQUIRE);
        if (!job->words[word])
            return 0;
    }
    return (uint32_t)job->words[DOORBELL_COMMANDS];
}

static bool is_fft_of(const struct command *command, uint64_t points)
{
    const uint32_t *length = command->fft.length;
    return command->kind == COMMAND_FFT && (uint64_t)length[0] * length[1] * length[2] == points;
}

bool mailboxes_have_fft(const struct programs *programs, uint64_t points)
{
    struct doorbell job;
    for (uint32_t place = 0; place < programs->count; place++)
        for (uint32_t i = 0; i < read_job(programs, place, &job); i++)
            if (is_fft_of(&programs->mailboxes[place].commands[i], points))
                return true;
    return false;
}

/* False if the device is lost. */
static bool run(struct device *device, const struct command *command, const struct doorbell *job,
                bool is_double)
{
    if (command->kind == COMMAND_FFT)
        device_rest(script.delay_us * NS_PER_US);
    device_hang_if(is_fft_of(command, script.stall_length));
    if (is_fft_of(command, script.lose_length))
        device->is_lost = true;
    (is_double ? host_run_command_double : host_run_command_single)(command, job);
    if (is_fft_of(command, script.wrong_length))
        *(float *)command->fft.target += 1;
    return !device->is_lost;
}

/* Blocks keep no order on a GPU. Here each does one command in turn, the last block first, so a
 * program often ends before one that was posted earlier. */
void mailboxes_serve(struct device *device, const struct programs *programs)
{
    uint64_t end = clock_ns() + programs->lifetime_ns;
    uint32_t next[MOST_MAILBOXES] = { 0 }, left = programs->count;
    bool has_ended[MOST_MAILBOXES] = { 0 };
    while (left > 0) {
        bool is_idle = true;
        for (uint32_t place = programs->count; place-- > 0;) {
            if (has_ended[place])
                continue;
            struct doorbell job, *doorbell = doorbell_at(programs, place);
            uint32_t length = read_job(programs, place, &job);
            if (length && !run(device, &programs->mailboxes[place].commands[next[place]++], &job,
                               programs->is_double))
                return;
            is_idle &= !length;
            if (next[place] < length)
                continue;
            next[place] = 0;
            for (int word = 0; length && word < DOORBELL_JOB_WORDS; word++)
                __atomic_store_n(&doorbell->words[word], 0, __ATOMIC_RELEASE);
            has_ended[place] =
                __atomic_load_n(&doorbell->words[DOORBELL_IS_CLOSED], __ATOMIC_RELAXED) ||
                clock_ns() >= end;
            left -= has_ended[place];
        }
        if (is_idle && left > 0)
            device_rest(POLL_NS);
    }
}
