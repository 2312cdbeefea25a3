/* The sizes that follow from a resolved spec. `position` is a place in its list of axes. */
#ifndef PROTOCOL_GEOMETRY_H
#define PROTOCOL_GEOMETRY_H

#include "protocol/spec.h"

/* The points that one transform takes from the input: a frame with all its taps, or the axis. */
uint64_t geometry_taken(const struct spec *spec, uint32_t position);

uint64_t geometry_filter_size(const struct spec *spec, uint32_t position);
uint64_t geometry_templates(const struct spec *spec); /* 1 unless there is a bank */

/* The points of a transform's result; and of those, the ones that `first_bin` and `bins` keep. */
uint64_t geometry_given(const struct spec *spec, uint32_t position);
uint64_t geometry_kept(const struct spec *spec, uint32_t position);

/* Where the result of a linear convolution starts within that of mode full. */
uint64_t geometry_mode_start(const struct spec *spec, uint32_t position);

/* Along one axis, step s covers `span` samples from s * hop - lead. */
struct slide {
    uint64_t hop, span;
    int64_t lead;
};

/* Whether the job goes along its axis in steps: frames, or the blocks of a long convolution. */
bool geometry_slides(const struct spec *spec, struct slide *slide);

/* The whole steps within the first `samples`. */
uint64_t slide_steps(const struct slide *slide, uint64_t samples);

/* The frames, or else the rows, that a reduction runs over. */
uint64_t geometry_frames(const struct spec *spec);

/* The FFT length for the blocks of a long convolution. */
uint64_t geometry_block_length(const struct spec *spec);

int geometry_layout(const struct spec *spec, struct layout *layout, struct fault *fault);

#endif
