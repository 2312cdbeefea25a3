#include "client/fftctl/recording/marks.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define LEAST_TEXT_BYTES 16

/* In `bytes`, ? stands for any byte. */
#define AT(offset, bytes) offset, sizeof(bytes) - 1, bytes
static const struct signature {
    size_t offset, size;
    const char *bytes;
    struct mark mark;
} signatures[] = {
    { AT(0, "\x93NUMPY"), { MARK_FORMAT, "npy" } },
    { AT(0, "RIF?????WAVE"), { MARK_FORMAT, "wav" } },
    { AT(0, "RF64????WAVE"), { MARK_FORMAT, "rf64" } },
    { AT(0, "BW64????WAVE"), { MARK_FORMAT, "rf64" } },
    { AT(0, "riff\x2e\x91\xcf\x11"), { MARK_FORMAT, "w64" } },
    { AT(0, "FORM????AIF"), { MARK_FORMAT, "aiff" } },
    { AT(0, "fLaC?\0\0\x22"), { MARK_FORMAT, "flac" } },
    { AT(0, "OggS\0\2"), { MARK_FORMAT, "ogg" } },
    { AT(0, ".snd\0\0"), { MARK_FORMAT, "au" } },
    { AT(0, "caff\0\1"), { MARK_FORMAT, "caf" } },
    { AT(0, "ID3\3\0\0"), { MARK_FORMAT, "mp3" } },
    { AT(0, "ID3\4\0\0"), { MARK_FORMAT, "mp3" } },
    { AT(0, "NIST_1A\n"), { MARK_FORMAT, "nist" } },
    { AT(0, "Creative Voice File\x1a"), { MARK_FORMAT, "voc" } },
    { AT(257, "ustar"), { MARK_FORMAT, "sigmf" } },
    { AT(0, "\x1f\x8b\x08\0"), { MARK_COMPRESSED, "gzip -dc" } },
    { AT(0, "\x1f\x8b\x08\x04"), { MARK_COMPRESSED, "gzip -dc" } }, /* with an extra field */
    { AT(0, "\x1f\x8b\x08\x08"), { MARK_COMPRESSED, "gzip -dc" } }, /* with a name */
    { AT(0, "BZh?1AY&SY"), { MARK_COMPRESSED, "bzip2 -dc" } },
    { AT(0, "\3757zXZ\0"), { MARK_COMPRESSED, "xz -dc" } },
    { AT(0, "\x5d\0\0\x80\0\xff\xff\xff"), { MARK_COMPRESSED, "xz -dc" } },
    { AT(0, "\x28\xb5\x2f\xfd"), { MARK_COMPRESSED, "zstd -dc" } },
    { AT(0, "\x50\x2a\x4d\x18"), { MARK_COMPRESSED, "zstd -dc" } }, /* from pzstd */
    { AT(0, "\x04\x22\x4d\x18"), { MARK_COMPRESSED, "lz4 -dc" } },
    { AT(0, "LZIP\1"), { MARK_COMPRESSED, "lzip -dc" } },
    { AT(0, "PK\3\4"), { MARK_COMPRESSED, "unzip -p" } },
    { AT(0, "7z\xbc\xaf\x27\x1c"), { MARK_COMPRESSED, "7z e -so" } },
    { AT(0, "Rar!\x1a\x07"), { MARK_COMPRESSED, "unrar p" } },
    { AT(0, "\x89HDF\r\n"), { MARK_HEADER, "an HDF5" } },
    { AT(4, "HEADER_START"), { MARK_HEADER, "a SIGPROC" } },
    { AT(0, "BLUE?EE?"), { MARK_HEADER, "a MIDAS BLUE" } },
};

static bool matches(const struct signature *signature, const uint8_t *start, size_t size)
{
    if (size < signature->offset + signature->size)
        return false;
    for (size_t i = 0; i < signature->size; i++)
        if (signature->bytes[i] != '?' &&
            (uint8_t)signature->bytes[i] != start[signature->offset + i])
            return false;
    return true;
}

/* A slow 8-bit signal can stay among the printable codes, but does not also jump from a letter to
 * a separator, or from a digit to the end of a line. */
static bool is_text(const uint8_t *start, size_t size)
{
    size_t at = size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    bool has_word = false;
    for (; at < size && (isprint(start[at]) || isspace(start[at])); at++)
        has_word |= at && ((isalpha(start[at - 1]) && strchr(" ,\"", start[at])) ||
                           (isalnum(start[at - 1]) && strchr("\t\r\n", start[at])));
    return has_word && at >= LEAST_TEXT_BYTES;
}

struct mark marks_find(const uint8_t *start, size_t size)
{
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (matches(&signatures[i], start, size))
            return signatures[i].mark;
    return (struct mark){ is_text(start, size) ? MARK_HEADER : MARK_NONE, "a text" };
}
