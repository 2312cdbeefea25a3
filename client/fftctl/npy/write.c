#include <inttypes.h>

#include "client/fftctl/npy/npy.h"
#include "client/fftctl/parts.h"

/* The magic, the version and the header's length. */
#define PREFIX_BYTES (NPY_MAGIC_BYTES + 4)
#define DATA_ALIGNMENT 64

void npy_write_header(FILE *stream, const struct fftd_layout *layout)
{
    char text[80 + FFTD_MAX_RANK * sizeof "18446744073709551615, "];
    int used = snprintf(text, sizeof text, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (",
                        parts_per_sample(layout->dtype) == 2 ? 'c' : 'f',
                        parts_sample_bytes(layout->dtype));
    for (uint32_t i = 0; i < layout->rank; i++)
        used += snprintf(text + used, sizeof text - (size_t)used, "%s%" PRIu64, i ? ", " : "",
                         layout->shape[i]);
    used += snprintf(text + used, sizeof text - (size_t)used, layout->rank == 1 ? ",), }" : "), }");

    int length = ((PREFIX_BYTES + used) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - PREFIX_BYTES;
    fprintf(stream, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xff, length >> 8, length - 1, text);
}
