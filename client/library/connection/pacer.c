#include "client/library/connection/pacer.h"

#include "protocol/common/clock.h"

#define FIRST_PAUSE_NS (NS_PER_MS / 8)
#define LONGEST_PAUSE_NS (32 * NS_PER_MS)

void pacer_set_limits(struct pacer *pacer, uint64_t jobs, uint64_t inline_bytes)
{
    pacer->job_limit = jobs ? jobs : UINT64_MAX;
    pacer->inline_limit = inline_bytes ? inline_bytes : UINT64_MAX;
    pacer->window = pacer->job_limit;
}

void pacer_forget(struct pacer *pacer)
{
    pacer->jobs = pacer->inline_bytes = pacer->pause_ns = pacer->resume_at = 0;
}

bool pacer_has_room(const struct pacer *pacer, uint64_t inline_bytes)
{
    /* A job that can never fit goes alone, so that the daemon's refusal names the setting. */
    bool samples_fit = inline_bytes == 0 || pacer->inline_bytes == 0 ||
                       pacer->inline_bytes + inline_bytes <= pacer->inline_limit;
    return pacer->jobs < pacer->window && samples_fit;
}

void pacer_job_began(struct pacer *pacer, uint64_t inline_bytes)
{
    pacer->jobs++;
    pacer->inline_bytes += inline_bytes;
}

void pacer_job_ended(struct pacer *pacer, uint64_t inline_bytes, bool was_admitted)
{
    pacer->jobs--;
    pacer->inline_bytes -= inline_bytes;
    if (!was_admitted) {
        /* One more than the daemon took, to try again with. */
        pacer->window = pacer->jobs + 1;
        return;
    }
    if (!pacer->resume_at && pacer->window < pacer->job_limit)
        pacer->window++;
    pacer->resume_at = 0;
    pacer->pause_ns = 0;
}

void pacer_pause(struct pacer *pacer)
{
    if (pacer->resume_at)
        return;
    if (pacer->pause_ns < LONGEST_PAUSE_NS)
        pacer->pause_ns = pacer->pause_ns ? 2 * pacer->pause_ns : FIRST_PAUSE_NS;
    pacer->resume_at = clock_ns() + pacer->pause_ns;
}

void pacer_pause_until(struct pacer *pacer, uint64_t moment)
{
    pacer->resume_at = moment;
}

void pacer_resume_if_due(struct pacer *pacer)
{
    if (pacer->resume_at && clock_ns() >= pacer->resume_at)
        pacer->resume_at = 0;
}
