/* An input is a .sigmf-meta file. */
#include <math.h>
#include <string.h>

#include "client/fftctl/recording/recording.h"
#include "client/fftctl/recording/sigmf_meta.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sigmf_meta meta;
    if (sigmf_meta_parse((const char *)data, size, "input", &meta) == 0) {
        CHECK(meta.channels >= 1 && meta.channels <= RECORDING_MAX_CHANNELS);
        CHECK(isfinite(meta.rate) && meta.rate >= 0);
        CHECK(!strchr(meta.dataset, '/'));
        CHECK(meta.capture_count >= 1 && meta.captures[0].first_sample <= UINT64_C(1) << 53);
        for (size_t i = 1; i < meta.capture_count; i++)
            CHECK(meta.captures[i - 1].first_sample <= meta.captures[i].first_sample);
        uint8_t sample[16] = { 0 };
        CHECK(encoding_bytes(&meta.encoding) >= 1 &&
              encoding_bytes(&meta.encoding) <= sizeof sample);
        encoding_convert(&meta.encoding, sample, 1);
    }
    sigmf_meta_release(&meta);
    return 0;
}
