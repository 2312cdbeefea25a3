/* An input is the start of a .npy file. */
#include "client/fftctl/npy/npy.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct npy_header header;
    FILE *stream = fmemopen((void *)data, size, "r");
    CHECK(stream);
    if (npy_read_header(stream, "input", &header) == 0) {
        CHECK(header.rank >= 1 && header.rank <= FFTD_MAX_RANK);
        uint64_t bytes = encoding_bytes(&header.encoding);
        CHECK(bytes >= 1 && bytes <= 16);
        for (uint32_t i = 0; i < header.rank; i++)
            CHECK(!__builtin_mul_overflow(bytes, header.shape[i], &bytes));
        CHECK(bytes == header.data_bytes);
        CHECK(ftell(stream) ==
              (data[6] == 1 ? 10 : 12 + (data[10] << 16)) + data[8] + (data[9] << 8));
    }
    fclose(stream);
    return 0;
}
