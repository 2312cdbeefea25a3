/* From a spec to a chain. No device is involved. */
#ifndef GPU_OPS_LOWER_H
#define GPU_OPS_LOWER_H

#include "gpu/chain/chain.h"

/* Takes a resolved spec. With `is_all_complex` it uses no real FFT, whatever the lengths. */
void chain_compile(struct chain *chain, const struct spec *spec, const struct layout *layout,
                   bool is_all_complex);

#endif
