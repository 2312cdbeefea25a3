#include "daemon/life/self_test.h"

#include <complex.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "protocol/common/macros.h"

#define POINTS 1024
#define TONE_BIN 37
#define TOLERANCE 1e-5

static const enum line lanes[] = { LINE_BULK, LINE_EXPRESS };
#define LANE_COUNT ((unsigned)COUNT_OF(lanes))

struct tone {
    float complex input[POINTS], output[POINTS];
};

static struct tone *tone_of(const struct self_test *test)
{
    return (struct tone *)test->region.memory;
}

/* Each round has a tone of its own, so that it cannot pass on what the last one left behind. */
static int tone_bin(const struct self_test *test)
{
    return TONE_BIN + (int)test->round;
}

static bool is_right(const struct self_test *test)
{
    const float complex *spectrum = tone_of(test)->output;
    bool is_close = true;
    for (int bin = 0; bin < POINTS; bin++)
        is_close &= cabs(spectrum[bin] / POINTS - (bin == tone_bin(test))) < TOLERANCE;
    return is_close;
}

static void on_news(struct work *work, const struct job_news *news);

static int submit(struct self_test *test)
{
    struct tone *tone = tone_of(test);
    for (int i = 0; i < POINTS; i++)
        tone->input[i] = (float complex)cexp(2 * M_PI * I * (tone_bin(test) * i) / POINTS);
    memset(tone->output, 0, sizeof tone->output);

    test->spec = (struct spec){
        .transform = TRANSFORM_FFT, .dtype = DTYPE_CF32, .rank = 1, .shape = { POINTS }
    };
    struct layout layout;
    struct job *job = &test->work.job;
    if (spec_resolve(&test->spec, &layout, &test->fault))
        return test->fault.code;
    test->recipe.spec = &test->spec;
    chain_compile(&test->recipe.chain, &test->spec, &layout, false);
    if (engine_prepare(test->engine, &test->recipe, &test->fault))
        return test->fault.code;
    job_init(job, &test->recipe);
    test->work.on_news = on_news;
    job->only_worker = (int)(test->round / LANE_COUNT);
    job->share = test->share;
    job->input = (char *)tone->input;
    job->output = (char *)tone->output;
    scheduler_submit(&test->engine->scheduler, job, lanes[test->round % LANE_COUNT]);
    return 0;
}

static void go_on(struct self_test *test)
{
    if (test->fault.code || test->round == test->engine->worker_count * LANE_COUNT || submit(test))
        pinner_release(test->pinner, &test->region);
}

static void on_news(struct work *work, const struct job_news *news)
{
    struct self_test *test = CONTAINER_OF(work, struct self_test, work);
    const struct fault *fault = &news->job->fault;
    if (fault->code || !is_right(test))
        fault_set(&test->fault, FAULT_FAILED, "the test transform failed on device %u: %s",
                  test->engine->workers[test->round / LANE_COUNT]->device_index,
                  fault->code ? fault->message : "its result is wrong");
    if (test->fault.code && test->on_unusable && test->engine->worker_count > 1) {
        test->on_unusable(&test->fault);
        test->fault.code = 0;
        engine_drop_worker(test->engine, test->round / LANE_COUNT);
        test->round -= test->round % LANE_COUNT;
    } else {
        test->round++;
    }
    go_on(test);
}

static void on_region_done(struct region *region)
{
    struct self_test *test = CONTAINER_OF(region, struct self_test, region);
    if (region->is_leaving) {
        test->is_running = false;
        test->on_done(test, test->fault.code ? &test->fault : NULL);
    } else {
        test->fault = region->fault;
        go_on(test);
    }
}

int self_test_start(struct self_test *test, struct fault *fault)
{
    void *memory =
        mmap(NULL, sizeof(struct tone), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return fault_no_memory(fault);
    test->region = (struct region){
        .descriptor = -1, .memory = memory, .bytes = sizeof(struct tone), .on_done = on_region_done
    };
    test->is_running = true;
    pinner_pin(test->pinner, &test->region);
    return 0;
}
