/* fftctl fft, rfft, dct, dst and their inverses */
#include <fftd.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/npy/npy.h"
#include "client/fftctl/output_file.h"
#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"
#include "client/fftctl/samples.h"

/* Below this, making a shared buffer costs more than the library's own copying. */
#define LEAST_SHARED_BYTES (UINT64_C(1) << 20)
/* Input and output of one job, where the file can be taken a few rows at a time. */
#define BATCH_BYTES (UINT64_C(64) << 20)
/* In the order of enum fftd_norm. */
#define NORMS "backward|ortho|forward"
/* In the order of enum fftd_orthogonalize. */
#define ORTHOGONALIZE "auto|yes|no"

struct transform {
    struct fftd_spec spec;
    struct fftd_layout layout;
    struct npy_reader input;
    struct output_file output;
    fftd_client *client;
    struct samples samples;
};

static int read_options(const struct invocation *invocation, struct fftd_spec *spec)
{
    int64_t axes[FFTD_MAX_AXES], lengths[FFTD_MAX_AXES] = { 0 };
    uint32_t axis_count = 0, length_count = 0;
    if (arguments_integers(invocation, "axes", -FFTD_MAX_RANK, FFTD_MAX_RANK - 1, axes,
                           FFTD_MAX_AXES, &axis_count) ||
        arguments_integers(invocation, "lengths", 1, INT64_MAX, lengths, FFTD_MAX_AXES,
                           &length_count) ||
        arguments_choice(invocation, "norm", NORMS, &spec->norm))
        return EXIT_USAGE;
    if (axis_count && length_count && axis_count != length_count)
        return report_usage("--lengths has %u entries, but --axes has %u", length_count,
                            axis_count);
    /* As in SciPy, lengths without axes apply to the last ones. */
    spec->axis_count = axis_count ? axis_count : MAX(length_count, 1);
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        spec->axes[i] = axis_count ? (int32_t)axes[i] : (int32_t)i - (int32_t)spec->axis_count;
        spec->lengths[i] = (uint64_t)lengths[i];
    }
    return 0;
}

static int read_real_to_real_options(const struct invocation *invocation, struct fftd_spec *spec)
{
    int64_t type = 0;
    if (arguments_integer(invocation, "type", 1, 4, &type))
        return EXIT_USAGE;
    spec->type = (uint32_t)type;
    return arguments_choice(invocation, "orthogonalize", ORTHOGONALIZE, &spec->orthogonalize);
}

static int describe_input(struct transform *work)
{
    work->spec.dtype = work->input.dtype;
    work->spec.rank = work->input.header.rank;
    for (uint32_t i = 0; i < work->spec.rank; i++)
        work->spec.shape[i] = work->input.header.shape[i];
    if (fftd_spec_layout(&work->spec, &work->layout))
        return report_failure("%s: %s", work->input.path, fftd_last_error());
    return 0;
}

/* Whether each index of the first axis can be read, transformed and written alone. */
static bool has_separate_rows(const struct transform *work)
{
    for (uint32_t i = 0; i < work->spec.axis_count; i++)
        if (work->spec.axes[i] % (int32_t)work->spec.rank == 0)
            return false;
    return !work->input.header.fortran_order;
}

static int run_batch(struct transform *work, const struct fftd_spec *spec)
{
    struct fftd_layout layout = { .size = sizeof layout };
    struct samples *samples = &work->samples;
    if (report_library(fftd_spec_layout(spec, &layout)))
        return EXIT_FAILURE;
    bool large = layout.input_bytes + layout.output_bytes >= LEAST_SHARED_BYTES;
    /* No batch is larger than the first. */
    if (!samples->input && samples_allocate(samples, work->client, &layout, 1,
                                            large ? SHARING_IF_ALLOWED : SHARING_NEVER))
        return EXIT_FAILURE;
    size_t sample_bytes = parts_sample_bytes(spec->dtype);
    return npy_read(&work->input, layout.input_bytes / sample_bytes, samples->input) ||
           report_library(fftd_run(work->client, spec, samples->input, samples->output)) ||
           output_file_write(&work->output, samples->output, layout.output_bytes);
}

static int write_result(struct transform *work)
{
    npy_write_header(work->output.stream, &work->layout);
    uint64_t bytes = work->layout.input_bytes + work->layout.output_bytes;
    if (bytes <= BATCH_BYTES || !has_separate_rows(work))
        return run_batch(work, &work->spec);

    struct fftd_spec batch = work->spec;
    uint64_t most_rows = MAX(BATCH_BYTES / (bytes / work->spec.shape[0]), 1);
    for (uint64_t left = work->spec.shape[0]; left; left -= batch.shape[0]) {
        batch.shape[0] = MIN(left, most_rows);
        if (run_batch(work, &batch))
            return EXIT_FAILURE;
    }
    return 0;
}

static int run_transform(const struct invocation *invocation, enum fftd_transform kind,
                         bool has_type)
{
    struct transform work = { .spec = { .size = sizeof work.spec, .transform = kind },
                              .layout = { .size = sizeof work.layout } };
    if (read_options(invocation, &work.spec) ||
        (has_type && read_real_to_real_options(invocation, &work.spec)))
        return EXIT_USAGE;
    int result = npy_open(&work.input, invocation->operands[0]) || describe_input(&work) ||
                 output_file_open(&work.output, invocation->operands[1], work.input.stream) ||
                 report_library(fftd_connect(invocation->address, &work.client)) ||
                 write_result(&work) || output_file_commit(&work.output);
    output_file_close(&work.output);
    fftd_close(work.client);
    samples_release(&work.samples);
    npy_close(&work.input);
    return result;
}

#define COMMAND(word, kind, text, has_type, ...)                                                   \
    static int run_##word(const struct invocation *invocation)                                     \
    {                                                                                              \
        return run_transform(invocation, kind, has_type);                                          \
    }                                                                                              \
    const struct command word##_command = {                                                        \
        .name = #word,                                                                             \
        .operands = "IN.npy OUT.npy",                                                              \
        .least_operands = 2,                                                                       \
        .most_operands = 2,                                                                        \
        .summary = (text),                                                                         \
        .options = { __VA_ARGS__ },                                                                \
        .run = run_##word,                                                                         \
    }
/* clang-format off */
#define COMMON_OPTIONS                                                                             \
    { "axes", "LIST", "One to three axes, such as 0,1 or -1 (default: the last)" },                \
    { "lengths", "LIST", "Pad or crop each axis to this length" },                                 \
    { "norm", NORMS, "As in SciPy (default: backward)" }
#define TRANSFORM_COMMAND(word, kind, text) COMMAND(word, kind, text, false, COMMON_OPTIONS)
#define REAL_TO_REAL_COMMAND(word, kind, text)                                                     \
    COMMAND(word, kind, text, true, COMMON_OPTIONS,                                                \
            { "type", "N", "1, 2, 3 or 4 (default: 2)" },                                          \
            { "orthogonalize", ORTHOGONALIZE, "As in SciPy (default: only with --norm ortho)" })
/* clang-format on */

TRANSFORM_COMMAND(fft, FFTD_FFT, "Write the forward transform of an array");
TRANSFORM_COMMAND(ifft, FFTD_IFFT, "Write the inverse transform of an array");
TRANSFORM_COMMAND(rfft, FFTD_RFFT, "Write the half spectrum of a real array");
TRANSFORM_COMMAND(irfft, FFTD_IRFFT, "Write the real array that has a half spectrum");
REAL_TO_REAL_COMMAND(dct, FFTD_DCT, "Write the cosine transform of a real array");
REAL_TO_REAL_COMMAND(idct, FFTD_IDCT, "Write the inverse cosine transform of a real array");
REAL_TO_REAL_COMMAND(dst, FFTD_DST, "Write the sine transform of a real array");
REAL_TO_REAL_COMMAND(idst, FFTD_IDST, "Write the inverse sine transform of a real array");
