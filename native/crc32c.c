/* CRC32C by carry-less multiplication, for arm64. OpenJDK uses one chain of the scalar instruction on Apple silicon,
 * which is slower than a Thunderbolt cable. */
#include "shim.h"

#ifdef __aarch64__
#include <arm_acle.h>
#include <arm_neon.h>
#include <string.h>

#ifdef __APPLE__
#define WITH_PMULL /* the compiler assumes it, since every Apple processor has it */
BM_EXPORT int bm_crc32c_available(void) { return 1; }
#else
#include <sys/auxv.h>
#define WITH_PMULL __attribute__((target("+crc+crypto")))
enum { HAS_PMULL = 1 << 4, HAS_CRC32 = 1 << 7 };
BM_EXPORT int bm_crc32c_available(void) { return (~getauxval(AT_HWCAP) & (HAS_PMULL | HAS_CRC32)) == 0; }
#endif

/* Enough independent lanes of 16 bytes to keep four multipliers busy. */
enum { LANES = 12, BLOCK_BYTES = 16 * LANES };

/* What moves a lane's first and second 8 bytes one block further. */
static uint64_t factors[2];

/* x^exponent modulo the polynomial, with the bits reversed, as the CRC has them. */
static uint32_t power_of_x(int exponent) {
    uint32_t power = UINT32_C(1) << 31;
    while (exponent-- > 0) power = (power >> 1) ^ (power & 1 ? UINT32_C(0x82f63b78) : 0);
    return power;
}

/* Each is short by 33 powers: a reversed product gains one, and a 32-bit factor in 64 bits gains 32. */
__attribute__((constructor)) static void find_factors(void) {
    factors[0] = power_of_x(8 * BLOCK_BYTES + 64 - 33);
    factors[1] = power_of_x(8 * BLOCK_BYTES - 33);
}

WITH_PMULL static uint32_t add_scalar(uint32_t state, const uint8_t *bytes, size_t size) {
    for (uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = __crc32cd(state, word);
    }
    while (size-- > 0) state = __crc32cb(state, *bytes++);
    return state;
}

/* Folds each block into the next. The one that is left has the CRC of them all. */
WITH_PMULL static uint32_t add_blocks(uint32_t state, const uint8_t *bytes, size_t blocks) {
    const poly64x2_t by = vreinterpretq_p64_u64(vld1q_u64(factors));
    uint8x16_t lanes[LANES];
    memcpy(lanes, bytes, BLOCK_BYTES);
    lanes[0] ^= vreinterpretq_u8_u32(vsetq_lane_u32(state, vdupq_n_u32(0), 0));
    while (--blocks > 0) {
        bytes += BLOCK_BYTES;
#pragma GCC unroll 12
        for (int i = 0; i < LANES; i++) {
            poly64x2_t lane = vreinterpretq_p64_u8(lanes[i]);
            uint8x16_t first = vreinterpretq_u8_p128(vmull_p64(vgetq_lane_p64(lane, 0), vgetq_lane_p64(by, 0)));
            lanes[i] = first ^ vld1q_u8(bytes + 16 * i) ^ vreinterpretq_u8_p128(vmull_high_p64(lane, by));
        }
    }
    uint8_t last[BLOCK_BYTES];
    memcpy(last, lanes, BLOCK_BYTES);
    return add_scalar(0, last, BLOCK_BYTES);
}

/* Continues a CRC32C, which starts as 0. Call it only if it is available. */
BM_EXPORT uint32_t bm_crc32c(uint32_t crc, int64_t address, int64_t size) {
    const uint8_t *bytes = bm_pointer(address);
    size_t blocks = (size_t)size / BLOCK_BYTES;
    uint32_t state = blocks > 0 ? add_blocks(~crc, bytes, blocks) : ~crc;
    return ~add_scalar(state, bytes + blocks * BLOCK_BYTES, (size_t)size % BLOCK_BYTES);
}
#else
#include <stdlib.h>

BM_EXPORT int bm_crc32c_available(void) { return 0; }

/* JNA binds every function of a class, called or not. */
BM_EXPORT uint32_t bm_crc32c(uint32_t crc, int64_t address, int64_t size) {
    (void)crc, (void)address, (void)size;
    abort();
}
#endif
