// Prints the shim's CRC32C of parts of its input, as big-endian words, for PmullChecksumTest to compare with the JDK's.
#include "../crc32c.c"

#include <stdio.h>

enum { INPUT_BYTES = 1 << 20, ALIGNMENTS = 64, LONGEST = 2048 };

static _Alignas(ALIGNMENTS) uint8_t input[INPUT_BYTES];

static void print(uint32_t crc) {
    fwrite(&(uint32_t){__builtin_bswap32(crc)}, sizeof crc, 1, stdout);
}

int main(void) {
    if (!bm_crc32c_available() || fread(input, 1, INPUT_BYTES, stdin) != INPUT_BYTES) {
        return 1;
    }
    uint32_t running = 0;
    for (int start = 0; start < ALIGNMENTS; start++) {
        for (int length = 0; length <= LONGEST; length++) {
            print(bm_crc32c(0, bm_address(input + start), length));
            print(running = bm_crc32c(running, bm_address(input + start), length));
        }
        print(bm_crc32c(0, bm_address(input + start), INPUT_BYTES - start));
    }
    return 0;
}
