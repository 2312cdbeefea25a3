/* What a backend is told about a stage: a pass over lines of elements, before or after the FFT.
 * The FFT's own array is dense, [transform][size[0]][size[1]][size[2]], and a line runs along
 * size[2]. */
#ifndef GPU_STAGES_STAGE_H
#define GPU_STAGES_STAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol/dtype.h"

#define STAGE_AXES 3
#define STAGE_BATCH_DIMS 4

/* Where the transforms lie in the client's array, in elements. Unused axes come first. */
struct stage_view {
    uint32_t batch_rank;
    uint64_t batch_extent[STAGE_BATCH_DIMS], batch_stride[STAGE_BATCH_DIMS];
    uint64_t extent[STAGE_AXES], stride[STAGE_AXES];
};

enum stage_kind { STAGE_LOAD, STAGE_STORE };

struct stage {
    uint32_t kind;
    bool is_double;
    uint32_t source_dtype, target_dtype;
    const void *source;
    void *target;
    uint64_t lines, line_length; /* the elements to write */
    uint64_t size[STAGE_AXES];
    struct stage_view view;
    uint64_t real_length; /* load: the source is half the spectrum of this many real points */
    double scale;         /* store */
};

#endif
