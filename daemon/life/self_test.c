#include "daemon/life/self_test.h"

#include <complex.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "protocol/common/macros.h"

#define POINTS 1024
#define TONE_BIN 37
#define TOLERANCE 1e-5

#define LANE_COUNT 3 /* bulk, express, then fused */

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

static void submit(struct self_test *test)
{
    struct tone *tone = tone_of(test);
    for (int i = 0; i < POINTS; i++)
        tone->input[i] = (float complex)cexp(2 * M_PI * I * (tone_bin(test) * i) / POINTS);
    memset(tone->output, 0, sizeof tone->output);

    struct job_order order = { .prepared = test->prepared,
                               .sink = &test->sink,
                               .share = test->share,
                               .operands = { .input = (char *)tone->input,
                                             .output = (char *)tone->output },
                               .is_bound = true,
                               .worker = test->round / LANE_COUNT,
                               .avoids_express = test->round % LANE_COUNT < 1,
                               .avoids_fusing = test->round % LANE_COUNT < 2 };
    engine_submit(test->engine, test->submission, &order);
}

static void go_on(struct self_test *test)
{
    if (test->fault.code || test->round == engine_stats(test->engine).worker_count * LANE_COUNT)
        pinner_release(test->pinner, &test->region);
    else
        submit(test);
}

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    struct self_test *test = CONTAINER_OF(sink, struct self_test, sink);
    const struct fault *fault = news->fault;
    if (fault || !is_right(test))
        fault_set(&test->fault, FAULT_FAILED, "the test transform failed on device %u: %s",
                  engine_worker_stats(test->engine, test->round / LANE_COUNT).device_index,
                  fault ? fault->message : "its result is wrong");
    if (test->fault.code && test->on_unusable && engine_stats(test->engine).worker_count > 1) {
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
        prepared_release(test->prepared);
        test->on_done(test, test->fault.code ? &test->fault : NULL);
    } else {
        test->fault = region->fault;
        go_on(test);
    }
}

int self_test_start(struct self_test *test, struct fault *fault)
{
    struct spec spec = {
        .transform = TRANSFORM_FFT, .dtype = DTYPE_CF32, .rank = 1, .shape = { POINTS }
    };
    struct layout layout;
    if (spec_resolve(&spec, &layout, fault) ||
        !(test->prepared = engine_prepare(test->engine, &spec, &layout, fault)))
        return fault->code;
    void *memory =
        mmap(NULL, sizeof(struct tone), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        prepared_release(test->prepared);
        return fault_no_memory(fault);
    }
    test->sink.on_news = on_news;
    test->region = (struct region){
        .descriptor = -1, .memory = memory, .bytes = sizeof(struct tone), .on_done = on_region_done
    };
    test->is_running = true;
    pinner_pin(test->pinner, &test->region);
    return 0;
}
