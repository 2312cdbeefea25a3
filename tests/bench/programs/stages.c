/* Times one of the product's stages on random data in device memory, beside a copy on the device,
 * and checks all of its output.
 *
 *     bench_stages --module PATH --spec TEXT [--seed N]
 *
 * A spec with frames times its load and its mean. Any other times what follows its FFT, which has
 * one or two trailing axes and single precision: a sum, or a store that scales and shifts. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/ops/op_type.h"
#include "tests/bench/programs/framing.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/rig.h"
#include "tests/bench/programs/samples.h"

#define TOLERANCE 2e-6
#define BYTE_AMPLITUDE 128

struct experiment {
    struct rig rig;
    uint64_t seed;
    uint64_t transforms, height, width; /* the last two of one transform, in floats */
    uint64_t source_bytes, target_bytes;
    void *source, *target; /* on the host */
    struct framing framing;
};

static struct stage stage_of(const struct rig *rig, const struct op_type *type)
{
    const struct chain_op *op = chain_find_op(&rig->chain, type);
    if (!op)
        program_fail("--spec: has no %s", type->name);
    return type->describe(&rig->chain, op, rig->whole, 1);
}

/* Gives the stage a random source and a poisoned target. */
static void place(struct experiment *experiment, struct stage *stage, enum samples_type type)
{
    char *source = experiment->source = program_allocate(1, experiment->source_bytes);
    char *target = experiment->target = program_allocate(1, experiment->target_bytes);
    samples_fill(&(struct arrays){ &source, 1, experiment->source_bytes }, type, experiment->seed);
    samples_poison(&(struct arrays){ &target, 1, experiment->target_bytes });
    stage->source = rig_array(&experiment->rig, source, experiment->source_bytes);
    stage->target = rig_array(&experiment->rig, target, experiment->target_bytes);
}

static void measure(struct experiment *experiment, const struct stage *stage)
{
    struct rig *rig = &experiment->rig;
    printf("\"copy_s\": %.9f, ", rig_time_copy(rig, stage->source, experiment->source_bytes));
    printf("\"stage_s\": %.9f, ", rig_time_stage(rig, *stage));
    rig_download(rig, experiment->target, stage->target, experiment->target_bytes);
}

static void check_stored_line(void *context, uint64_t line)
{
    const struct experiment *experiment = context;
    const struct spec *spec = &experiment->rig.spec;
    uint64_t height = experiment->height, width = experiment->width;
    uint64_t points = spec->lengths[spec->axis_count - 1];
    uint64_t down = spec->fftshift ? height / 2 : 0;
    uint64_t right = spec->fftshift ? points / 2 * (width / points) : 0;
    uint64_t target_line = line - line % height + (line + down) % height;
    const float *source = (const float *)experiment->source + line * width;
    const float *target = (const float *)experiment->target + target_line * width;
    double scale = spec->scale != 0 ? spec->scale : 1;
    for (uint64_t i = 0; i < width; i++) {
        uint64_t place = i + right < width ? i + right : i + right - width;
        program_judge(fabs(target[place] / scale - source[i]), TOLERANCE, "line", target_line);
    }
}

static void try_store(struct experiment *experiment)
{
    struct rig *rig = &experiment->rig;
    struct stage stage = stage_of(rig, &store_op);
    experiment->target_bytes = experiment->source_bytes;
    place(experiment, &stage, SAMPLES_FLOAT);
    measure(experiment, &stage);
    parallel_for(experiment->transforms * experiment->height, check_stored_line, experiment);
}

static void check_sums(const struct experiment *experiment)
{
    const float *source = experiment->source, *target = experiment->target;
    uint64_t count = experiment->height * experiment->width;
    double *sums = program_allocate(count, sizeof *sums);
    for (uint64_t row = 0; row < experiment->transforms; row++)
        for (uint64_t i = 0; i < count; i++)
            sums[i] += source[row * count + i];
    double typical = sqrt(SAMPLES_VARIANCE * (double)experiment->transforms);
    for (uint64_t i = 0; i < count; i++)
        program_judge(fabs(target[i] - sums[i]) / typical, TOLERANCE, "sum", i);
    free(sums);
}

static void try_sum(struct experiment *experiment)
{
    struct stage stage = stage_of(&experiment->rig, &reduce_op);
    experiment->target_bytes = experiment->height * experiment->width * sizeof(float);
    place(experiment, &stage, SAMPLES_FLOAT);
    measure(experiment, &stage);
    check_sums(experiment);
}

static void try_after_fft(struct experiment *experiment)
{
    const struct spec *spec = &experiment->rig.spec;
    experiment->height = spec->axis_count == 2 ? spec->lengths[0] : 1;
    experiment->width =
        spec->lengths[spec->axis_count - 1] * (spec->transform == TRANSFORM_IRFFT ? 1 : 2);
    experiment->source_bytes =
        experiment->transforms * experiment->height * experiment->width * sizeof(float);
    if (experiment->source_bytes != experiment->transforms * experiment->rig.chain.output.fft_bytes)
        program_fail("--spec: only fft and irfft of one or two axes in floats can be checked");
    (spec->reduce ? try_sum : try_store)(experiment);
}

static void check_frame(void *context, uint64_t index)
{
    const struct experiment *experiment = context;
    uint64_t points = experiment->framing.points;
    const float complex *found = (const float complex *)experiment->target + index * points;
    double complex *expected = program_allocate(points, sizeof *expected);
    framing_cut(&experiment->framing, experiment->source, index, expected);
    for (uint64_t i = 0; i < points; i++)
        program_judge(cabs(found[i] - expected[i]) / BYTE_AMPLITUDE, TOLERANCE, "frame", index);
    free(expected);
}

static const void *make_window(struct rig *rig)
{
    uint64_t bytes = window_bytes(&rig->chain.window, false);
    char *weights = program_allocate(1, bytes);
    struct window_maker maker = { .key = &rig->chain.window };
    for (uint64_t made = 0; !window_is_made(&maker);)
        made += window_make(&maker, UINT64_MAX, weights + made);
    const void *window = rig_array(rig, weights, bytes);
    free(weights);
    return window;
}

static void try_load(struct experiment *experiment)
{
    struct rig *rig = &experiment->rig;
    const struct spec *spec = &rig->spec;
    if (spec->dtype != DTYPE_CU8 || spec->window != WINDOW_HANN || spec->rank != 1)
        program_fail("--spec: of frames, only cu8 with a Hann window can be checked");
    experiment->framing = (struct framing){ .samples = spec->shape[0],
                                            .points = spec->frame,
                                            .hop = spec->hop,
                                            .taps = spec->taps,
                                            .offset = spec->offset,
                                            .removes_mean = spec->remove_mean };
    framing_prepare(&experiment->framing);
    experiment->source_bytes = 2 * spec->shape[0];
    experiment->target_bytes = experiment->transforms * rig->chain.input.fft_bytes;

    struct stage load = stage_of(rig, &load_op);
    place(experiment, &load, SAMPLES_BYTE);
    load.load.window = make_window(rig);
    if (spec->remove_mean) {
        struct stage mean = stage_of(rig, &mean_op);
        mean.source = load.source;
        load.load.means = mean.target = rig_array(rig, NULL, mean.lines * sizeof(float complex));
        printf("\"mean_s\": %.9f, ", rig_time_stage(rig, mean));
    }
    measure(experiment, &load);
    parallel_for(experiment->framing.frames, check_frame, experiment);
    framing_release(&experiment->framing);
}

int main(int argc, char **argv)
{
    static struct experiment experiment = { .seed = 1 };
    const char *module = NULL, *spec = NULL;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "module", .text = &module },
                                              { "spec", .text = &spec },
                                              { "seed", .number = &experiment.seed },
                                              { 0 } });
    if (!module || !spec)
        program_fail("--module or --spec is missing");
    rig_open(&experiment.rig, module, spec);
    experiment.transforms = part_transforms(experiment.rig.whole);

    printf("{");
    (experiment.rig.spec.frame ? try_load : try_after_fft)(&experiment);
    printf("\"read_bytes\": %" PRIu64 ", \"written_bytes\": %" PRIu64 "}\n",
           experiment.source_bytes, experiment.target_bytes);

    free(experiment.source);
    free(experiment.target);
    rig_close(&experiment.rig);
    return EXIT_SUCCESS;
}
