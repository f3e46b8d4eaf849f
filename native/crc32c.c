/* CRC32C by carry-less multiplication. OpenJDK 17 uses the scalar instruction, which on Apple silicon is slower than a
 * Thunderbolt cable, and on x86-64 reads memory at less than half of this rate. */
#include "shim.h"

#include <string.h>

#ifdef __aarch64__
#include <arm_acle.h>
#include <arm_neon.h>

#ifdef __APPLE__
#define EXTENSIONS /* the compiler assumes them, since every Apple processor has them */
BM_EXPORT int bm_crc32c_available(void) { return 1; }
#else
#include <sys/auxv.h>
#define EXTENSIONS __attribute__((target("+crc+crypto")))
enum { HAS_PMULL = 1 << 4, HAS_CRC32 = 1 << 7 };
BM_EXPORT int bm_crc32c_available(void) { return (~getauxval(AT_HWCAP) & (HAS_PMULL | HAS_CRC32)) == 0; }
#endif

#define add_word __crc32cd
#define add_byte __crc32cb
typedef uint8x16_t lane_t;
enum { LANES = 12 }; /* enough to keep four multipliers busy */

EXTENSIONS static inline lane_t multiply(lane_t lane, const uint64_t factors[2]) {
    poly64x2_t halves = vreinterpretq_p64_u8(lane), by = vreinterpretq_p64_u64(vld1q_u64(factors));
    return vreinterpretq_u8_p128(vmull_p64(vgetq_lane_p64(halves, 0), vgetq_lane_p64(by, 0))) ^
           vreinterpretq_u8_p128(vmull_high_p64(halves, by));
}
#else
#include <cpuid.h>
#include <immintrin.h>

/* Clang 18 to 20 take the 512-bit registers for a feature of their own. */
#if defined(__clang__) && __clang_major__ >= 18 && __clang_major__ <= 20 && !defined(__apple_build_version__)
#define EXTENSIONS __attribute__((target("crc32,avx512f,evex512,vpclmulqdq")))
#else
#define EXTENSIONS __attribute__((target("crc32,avx512f,vpclmulqdq")))
#endif

enum { SAVES_AVX512 = 0xe6 }; /* the registers that the kernel must keep across a switch */

BM_EXPORT int bm_crc32c_available(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return 0;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & SAVES_AVX512) != SAVES_AVX512) return 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX512F) && (c & bit_VPCLMULQDQ);
}

#define add_word (uint32_t) _mm_crc32_u64
#define add_byte _mm_crc32_u8
typedef __m512i lane_t;
enum { LANES = 4 };

EXTENSIONS static inline lane_t multiply(lane_t lane, const uint64_t factors[2]) {
    lane_t by = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)factors));
    return _mm512_clmulepi64_epi128(lane, by, 0x00) ^ _mm512_clmulepi64_epi128(lane, by, 0x11);
}
#endif

enum { BLOCK_BYTES = sizeof(lane_t) * LANES };

/* What moves the first and the second 8 bytes of every 16 one block further. */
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

EXTENSIONS static uint32_t add_scalar(uint32_t state, const uint8_t *bytes, size_t size) {
    for (uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = add_word(state, word);
    }
    while (size-- > 0) state = add_byte(state, *bytes++);
    return state;
}

/* Folds each block into the next. The one that is left has the CRC of them all. */
EXTENSIONS static uint32_t add_blocks(uint32_t state, const uint8_t *bytes, size_t blocks) {
    lane_t lanes[LANES], next = {0};
    memcpy(lanes, bytes, BLOCK_BYTES);
    memcpy(&next, &state, sizeof state);
    lanes[0] ^= next;
    for (size_t block = 1; block < blocks; block++) {
        bytes += BLOCK_BYTES;
#pragma GCC unroll 12
        for (int i = 0; i < LANES; i++) {
            memcpy(&next, bytes + i * (int)sizeof next, sizeof next);
            lanes[i] = multiply(lanes[i], factors) ^ next;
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
