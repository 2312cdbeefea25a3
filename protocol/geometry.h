/* The sizes that follow from a resolved spec. `position` is a place in its list of axes. */
#ifndef PROTOCOL_GEOMETRY_H
#define PROTOCOL_GEOMETRY_H

#include "protocol/spec.h"

/* The points that one transform takes from the input: a frame with all its taps, or the axis. */
uint64_t geometry_taken(const struct spec *spec, uint32_t position);

uint64_t geometry_filter_size(const struct spec *spec, uint32_t position);
uint64_t geometry_window_size(const struct spec *spec, uint32_t position);

/* The filters in the resident; 1 if it has no dimension for them, or there is none. */
uint64_t geometry_filters(const struct spec *spec);
/* The results for each transform: the tunings times a bank's templates. */
uint64_t geometry_templates(const struct spec *spec);
uint64_t geometry_pairs(const struct spec *spec); /* of `cross` */

/* The points of a transform's result, after any decimation; of those, the ones that `first_bin` and
 * `bins` keep; and what `average` leaves of these. */
uint64_t geometry_given(const struct spec *spec, uint32_t position);
uint64_t geometry_kept(const struct spec *spec, uint32_t position);
uint64_t geometry_averaged(const struct spec *spec, uint32_t position);

/* The points of a filter's result before any decimation. */
uint64_t geometry_filtered(const struct spec *spec, uint32_t position);

/* Where the result of a linear convolution starts within that of mode full. */
uint64_t geometry_mode_start(const struct spec *spec, uint32_t position);

/* Along one axis, step s covers `span` samples from s * hop - lead. */
struct slide {
    uint64_t hop, span;
    int64_t lead;
};

/* Whether the job goes along its axis in steps: frames, or the blocks of a long convolution. For
 * `overlap_add` the axis is the frames' bins, one frame after another. */
bool geometry_slides(const struct spec *spec, struct slide *slide);

/* The whole steps within the first `samples`. */
uint64_t slide_steps(const struct slide *slide, uint64_t samples);

/* The frames, or else the rows, that a reduction runs over. */
uint64_t geometry_frames(const struct spec *spec);

/* A long convolution by overlap-save. Each block gives `hop` samples, before decimation, and takes
 * `overlap` earlier ones. A filter with several partitions has `hop` taps in each. */
struct blocks {
    uint64_t length; /* of the FFT */
    uint64_t hop, overlap;
    uint64_t partitions, partition_taps;
};
struct blocks geometry_blocks(const struct spec *spec);

/* The doubles of a record of `peak`, or of one of `peaks`. */
uint64_t geometry_record(const struct spec *spec);

int geometry_layout(const struct spec *spec, struct layout *layout, struct fault *fault);

#endif
