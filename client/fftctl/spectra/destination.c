#include "client/fftctl/spectra/destination.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/fftctl/module.h"
#include "client/fftctl/npy/npy.h"
#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"

#define BLOCK_VALUES 4096

int destination_open(struct destination *destination, const char *path,
                     const struct analysis *analysis)
{
    static const char *const extensions[] = {
        [TO_CSV] = ".csv", [TO_NPY] = ".npy", [TO_PNG] = ".png"
    };
    const struct recording *recording = &analysis->recording;
    *destination = (struct destination){ .analysis = analysis };
    if (path && strcmp(path, "-") == 0) {
        destination->kind = TO_CSV;
        return output_file_use(&destination->file, "standard output", STDOUT_FILENO);
    }
    const char *dot = path ? strrchr(path, '.') : NULL;
    for (enum destination_kind kind = TO_CSV; dot && kind <= TO_PNG; kind++)
        if (strcasecmp(dot, extensions[kind]) == 0)
            destination->kind = kind;
    if (path && destination->kind == TO_TERMINAL)
        return report_usage("--output: \"%s\" does not end in .csv, .npy or .png", path);
    if (analysis->linear && (!path || destination->kind == TO_PNG))
        return report_usage("--linear is for CSV and .npy; plots are in dB");
    if (!path)
        return 0;
    if (destination->kind == TO_PNG && !(destination->painter = module_find("picture", "painter")))
        return EXIT_FAILURE;
    return (recording->metadata && output_file_spare(path, recording->metadata)) ||
           output_file_open(&destination->file, path, recording->stream);
}

int destination_commit(struct destination *destination)
{
    return destination->kind == TO_TERMINAL ? 0 : output_file_commit(&destination->file);
}

void destination_close(struct destination *destination)
{
    output_file_close(&destination->file);
}

static double value_of(const struct analysis *analysis, double power)
{
    return isnan(power) ? NAN : analysis->linear ? power : 10 * log10(power);
}

void destination_npy_header(struct destination *destination, const uint64_t *rows)
{
    const struct analysis *analysis = destination->analysis;
    struct fftd_layout layout = { .dtype = analysis->dtype };
    if (rows)
        layout.shape[layout.rank++] = *rows;
    if (analysis->channels > 1)
        layout.shape[layout.rank++] = analysis->channels;
    layout.shape[layout.rank++] = analysis->bins;
    npy_write_header(destination->file.stream, &layout);
}

int destination_npy_row(struct destination *destination, const double *power)
{
    const struct analysis *analysis = destination->analysis;
    union {
        float single[BLOCK_VALUES];
        double wide[BLOCK_VALUES];
    } block;
    for (uint64_t left = analysis->channels * analysis->bins; left;) {
        uint64_t count = MIN(left, BLOCK_VALUES);
        for (uint64_t i = 0; i < count; i++)
            parts_set(analysis->dtype, &block, i, value_of(analysis, *power++));
        if (output_file_write(&destination->file, &block,
                              count * parts_bytes_each(analysis->dtype)))
            return EXIT_FAILURE;
        left -= count;
    }
    return 0;
}

static int end_line(struct destination *destination)
{
    fputc('\n', destination->file.stream);
    return ferror(destination->file.stream) ? report_errno(destination->file.path) : 0;
}

static void print_value(struct destination *destination, double power)
{
    const struct analysis *analysis = destination->analysis;
    fprintf(destination->file.stream, ",%.*g", analysis->dtype == FFTD_F64 ? 15 : 7,
            value_of(analysis, power));
}

int destination_csv_spectrum(struct destination *destination, const double *power)
{
    const struct analysis *analysis = destination->analysis;
    FILE *stream = destination->file.stream;
    fputs(analysis->has_rate ? "frequency_hz" : "cycles_per_sample", stream);
    for (uint64_t channel = 0; channel < analysis->channels; channel++) {
        fprintf(stream, ",%s%s", analysis->spec.norm == FFTD_NORM_DENSITY ? "density" : "power",
                analysis->linear ? "" : "_db");
        if (analysis->channels > 1)
            fprintf(stream, "_%" PRIu64, channel);
    }
    int result = end_line(destination);
    for (uint64_t bin = 0; bin < analysis->bins && !result; bin++) {
        fprintf(stream, "%.15g", analysis_frequency(analysis, (double)bin));
        for (uint64_t channel = 0; channel < analysis->channels; channel++)
            print_value(destination, power[channel * analysis->bins + bin]);
        result = end_line(destination);
    }
    return result;
}

void destination_csv_waterfall_header(struct destination *destination)
{
    const struct analysis *analysis = destination->analysis;
    FILE *stream = destination->file.stream;
    fprintf(stream, "%s%s", analysis->has_rate ? "time_s" : "sample",
            analysis->channels > 1 ? ",channel" : "");
    for (uint64_t bin = 0; bin < analysis->bins; bin++)
        fprintf(stream, ",%.15g", analysis_frequency(analysis, (double)bin));
    fputc('\n', stream);
}

int destination_csv_waterfall_row(struct destination *destination, double time, const double *power)
{
    const struct analysis *analysis = destination->analysis;
    FILE *stream = destination->file.stream;
    for (uint64_t channel = 0; channel < analysis->channels; channel++) {
        fprintf(stream, "%.15g", time);
        if (analysis->channels > 1)
            fprintf(stream, ",%" PRIu64, channel);
        for (uint64_t bin = 0; bin < analysis->bins; bin++)
            print_value(destination, *power++);
        if (end_line(destination))
            return EXIT_FAILURE;
    }
    return analysis->recording.live && fflush(stream) ? report_errno(destination->file.path) : 0;
}
