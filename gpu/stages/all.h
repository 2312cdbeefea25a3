/* Every stage, with the types that it is compiled for, so that no type is tested per element. */
#ifndef GPU_STAGES_ALL_H
#define GPU_STAGES_ALL_H

#include "gpu/stages/combine.h"
#include "gpu/stages/cross.h"
#include "gpu/stages/load.h"
#include "gpu/stages/mean.h"
#include "gpu/stages/mix.h"
#include "gpu/stages/multiply.h"
#include "gpu/stages/overlap_add.h"
#include "gpu/stages/peak.h"
#include "gpu/stages/peaks.h"
#include "gpu/stages/presum.h"
#include "gpu/stages/reduce.h"
#include "gpu/stages/store.h"
#include "gpu/stages/twiddle.h"
#include "gpu/stages/unfold.h"

/* Stands for the stage's own source type, in a rare pairing that need not be fast. */
#define DTYPE_ANY 0
#define SOURCE_DTYPE(stage, dtype) ((dtype) == DTYPE_ANY ? (stage)->source_dtype : (dtype))

/* clang-format off */
#if STAGE_DOUBLE
#define FOR_EACH_NARROW_LOAD(apply)
#define FOR_EACH_NARROW_MEAN(apply)
#define FOR_EACH_LARGE_TILE(apply)
#else
#define FOR_EACH_NARROW_LOAD(apply)                                                                \
    apply(load, STAGE_LOAD, DTYPE_I8, DTYPE_REAL)                                                  \
    apply(load, STAGE_LOAD, DTYPE_U8, DTYPE_REAL)                                                  \
    apply(load, STAGE_LOAD, DTYPE_I16, DTYPE_REAL)                                                 \
    apply(load, STAGE_LOAD, DTYPE_U16, DTYPE_REAL)                                                 \
    apply(load, STAGE_LOAD, DTYPE_CI8, DTYPE_COMPLEX)                                              \
    apply(load, STAGE_LOAD, DTYPE_CU8, DTYPE_COMPLEX)                                              \
    apply(load, STAGE_LOAD, DTYPE_CI16, DTYPE_COMPLEX)                                             \
    apply(load, STAGE_LOAD, DTYPE_U2, DTYPE_REAL)                                                  \
    apply(load, STAGE_LOAD, DTYPE_CI4, DTYPE_COMPLEX)                                              \
    apply(load, STAGE_LOAD, DTYPE_CU4, DTYPE_COMPLEX)                                              \
    apply(load, STAGE_LOAD, DTYPE_ANY, DTYPE_REAL)
#define FOR_EACH_NARROW_MEAN(apply)                                                                \
    apply(mean, STAGE_MEAN, DTYPE_I16)                                                             \
    apply(mean, STAGE_MEAN, DTYPE_CI8)                                                             \
    apply(mean, STAGE_MEAN, DTYPE_CU8)                                                             \
    apply(mean, STAGE_MEAN, DTYPE_CI16)                                                            \
    apply(mean, STAGE_MEAN, DTYPE_ANY)
#define FOR_EACH_LARGE_TILE(apply) apply(cross, STAGE_CROSS, DTYPE_COMPLEX, CROSS_MOST_TILE)
#endif

/* The first that matches is taken. */
#define FOR_EACH_MAP(apply)                                                                        \
    apply(load, STAGE_LOAD, DTYPE_REAL, DTYPE_REAL)                                                \
    apply(load, STAGE_LOAD, DTYPE_COMPLEX, DTYPE_COMPLEX)                                          \
    apply(load, STAGE_LOAD, DTYPE_REAL, DTYPE_COMPLEX)                                             \
    FOR_EACH_NARROW_LOAD(apply)                                                                    \
    apply(load, STAGE_LOAD, DTYPE_ANY, DTYPE_COMPLEX)                                              \
    apply(unfold, STAGE_UNFOLD, DTYPE_COMPLEX, DTYPE_COMPLEX)                                      \
    apply(unfold, STAGE_UNFOLD, DTYPE_ANY, DTYPE_COMPLEX)                                          \
    apply(mix, STAGE_MIX, DTYPE_ANY, DTYPE_REAL)                                                   \
    apply(mix, STAGE_MIX, DTYPE_ANY, DTYPE_COMPLEX)                                                \
    apply(twiddle, STAGE_TWIDDLE, DTYPE_REAL, DTYPE_REAL)                                          \
    apply(twiddle, STAGE_TWIDDLE, DTYPE_REAL, DTYPE_COMPLEX)                                       \
    apply(twiddle, STAGE_TWIDDLE, DTYPE_COMPLEX, DTYPE_REAL)                                       \
    apply(multiply, STAGE_MULTIPLY, DTYPE_COMPLEX, DTYPE_COMPLEX)                                  \
    apply(store, STAGE_STORE, DTYPE_REAL, DTYPE_REAL)                                              \
    apply(store, STAGE_STORE, DTYPE_COMPLEX, DTYPE_REAL)                                           \
    apply(store, STAGE_STORE, DTYPE_COMPLEX, DTYPE_COMPLEX)

#define FOR_EACH_FOLD(apply)                                                                       \
    apply(mean, STAGE_MEAN, DTYPE_REAL)                                                            \
    apply(mean, STAGE_MEAN, DTYPE_COMPLEX)                                                         \
    FOR_EACH_NARROW_MEAN(apply)                                                                    \
    apply(presum, STAGE_PRESUM, DTYPE_ANY)                                                         \
    apply(reduce, STAGE_REDUCE, DTYPE_REAL)                                                        \
    apply(reduce, STAGE_REDUCE, DTYPE_COMPLEX)                                                     \
    apply(peak, STAGE_PEAK, DTYPE_REAL)                                                            \
    apply(peak, STAGE_PEAK, DTYPE_COMPLEX)

/* The last of each row is its tile. */
#define FOR_EACH_WARP(apply)                                                                       \
    apply(combine, STAGE_COMBINE, DTYPE_COMPLEX, 1)                                                \
    apply(combine, STAGE_COMBINE, DTYPE_COMPLEX, COMBINE_TILE)                                     \
    apply(overlap_add, STAGE_OVERLAP_ADD, DTYPE_ANY, 0)                                            \
    apply(history, STAGE_HISTORY, DTYPE_ANY, 0)                                                    \
    apply(cross, STAGE_CROSS, DTYPE_ANY, 2)                                                        \
    apply(cross, STAGE_CROSS, DTYPE_COMPLEX, 4)                                                    \
    FOR_EACH_LARGE_TILE(apply)                                                                     \
    apply(peaks_scan, STAGE_PEAKS_SCAN, DTYPE_REAL, 0)                                             \
    apply(peaks_scan, STAGE_PEAKS_SCAN, DTYPE_COMPLEX, 0)                                          \
    apply(peaks_select, STAGE_PEAKS_SELECT, DTYPE_ANY, 0)
/* clang-format on */

#define STAGE_MATCHES(stage, wanted_kind, source)                                                  \
    ((stage)->kind == (wanted_kind) && (stage)->source_dtype == SOURCE_DTYPE(stage, source))

#endif
