// The shim's shared memory.
#include "../thunderbolt/test/harness.h"

#include "../../memory.c"

#include <sys/stat.h>

enum { SIZE = 4 * 16384 };
static const int64_t FOUR_GIB = INT64_C(1) << 32;

static char *map(int fd) {
    int64_t address = bm_shared_map(fd, SIZE, FOUR_GIB, 1);
    CHECK(address > 0);
    return bm_pointer(address);
}

TEST(shared_memory_is_zeros_of_the_right_size_and_closes_on_exec) {
    int fd = bm_shared_create(SIZE);
    struct stat status;
    CHECK_EQUAL(fstat(fd, &status), 0);
    CHECK_EQUAL(status.st_size, SIZE);
    CHECK(fcntl(fd, F_GETFD) & FD_CLOEXEC);
    const char *bytes = map(fd);
    for (int i = 0; i < SIZE; i++) CHECK_EQUAL(bytes[i], 0);
}

TEST(mappings_start_at_a_multiple_of_4_gib_and_share_their_pages) {
    int fd = bm_shared_create(SIZE);
    char *one = map(fd), *other = map(fd);
    CHECK(one != other);
    CHECK_EQUAL((bm_address(one) | bm_address(other)) % FOUR_GIB, 0);
    CHECK_EXITS(one[SIZE - 1] = 7);
    CHECK_EQUAL(other[SIZE - 1], 7);
}

TEST(a_mapping_leaves_no_reservation_behind) {
    // More than the address space holds, unless each 4 GiB reservation is given back.
    int fd = bm_shared_create(SIZE);
    for (int i = 0; i < 70000; i++) {
        int64_t address = bm_shared_map(fd, SIZE, FOUR_GIB, 0);
        CHECK(address > 0);
        CHECK_EQUAL(bm_unmap(address, SIZE), 0);
    }
}

TEST(shared_memory_cannot_be_resized) {
    int fd = bm_shared_create(SIZE);
    CHECK_EQUAL(ftruncate(fd, SIZE / 2), -1);
    CHECK_EQUAL(ftruncate(fd, SIZE * 2), -1);
}

TEST(memory_failures_are_negative_error_numbers) {
    CHECK_EQUAL(bm_shared_map(-1, SIZE, FOUR_GIB, 0), -EBADF);
    CHECK_EQUAL(bm_unmap(1, SIZE), -EINVAL);
}

TEST(zero_and_move_touch_only_their_range) {
    char bytes[] = "abcdefgh";
    bm_move(bm_address(bytes + 1), bm_address(bytes), 4);
    bm_zero(bm_address(bytes + 6), 1);
    CHECK_EQUAL(memcmp(bytes, "aabcdf\0h", 8), 0);
}

TEST(memory_of_several_huge_pages_and_a_tail_is_zeros_and_wholly_reserved) {
    int64_t size = (6 << 20) + SIZE;
    int fd = bm_shared_create(size);
    struct stat status;
    CHECK_EQUAL(fstat(fd, &status), 0);
    CHECK_EQUAL(status.st_size, size);
#ifdef __linux__ // macOS reserves nothing, and counts no blocks
    CHECK(status.st_blocks * 512 >= size);
#endif
    const char *bytes = bm_pointer(bm_shared_map(fd, size, FOUR_GIB, 0));
    for (int64_t i = 0; i < size; i++) CHECK_EQUAL(bytes[i], 0);
}
