// The calls that doctor adds, against the Thunderbolt simulator.
#include "../thunderbolt/test/harness.h"

#include "../../probe.c"
#include "../../verbs_device.c"

#include <sys/stat.h>

static int64_t open_port(void) {
    char folder[PATH_BYTES], text[3 * PATH_BYTES];
    CHECK(getcwd(folder, sizeof folder) && mkdir("left", 0700) == 0 && mkdir("fabric", 0700) == 0);
    snprintf(text, sizeof text, "cp '%s' left/librdma.so", built_library());
    CHECK_EQUAL(system(text), 0);
    snprintf(text, sizeof text, "fabric %s/fabric\nport rdma_en2 cable=a\n", folder);
    write_text("left/thunderbolt.conf", text);
    snprintf(text, sizeof text, "%s/left/librdma.so", folder);
    CHECK(bm_verbs_load(text) == NULL);
    return bm_verbs_open("rdma_en2");
}

TEST(probe_memory_has_the_alignment_asked_for) {
    int64_t block = bm_probe_heap(1 << 20, 16384);
    CHECK(block > 0 && block % 16384 == 0);
    CHECK(bm_probe_heap(1 << 20, 0) > 0);
    CHECK(bm_probe_anonymous(1 << 20) > 0);
}

TEST(probe_finds_and_calls_reg_dmabuf_mr) {
    int64_t pd = bm_verbs_alloc_pd(open_port());
    CHECK(bm_probe_exports("ibv_reg_dmabuf_mr"));
    CHECK(!bm_probe_exports("ibv_no_such_call"));
    CHECK_EQUAL(bm_probe_register_dmabuf(pd, -1, 16384, 1), -102);
}

TEST(probe_frees_its_protection_domain) {
    int64_t context = open_port();
    CHECK_EQUAL(bm_probe_release(context, bm_verbs_alloc_pd(context)), 0);
    CHECK_EQUAL(count_lines("left/events", "dealloc_pd") + count_lines("left/events", "close"), 2);
}

TEST(probe_tears_nothing_down_after_a_cable_pull) {
    int64_t context = open_port(), pd = bm_verbs_alloc_pd(context);
    write_text("fabric/cable-a", "unplugged");
    CHECK_EQUAL(bm_probe_release(context, pd), -ENETDOWN);
    CHECK_EQUAL(count_lines("left/events", "dealloc_pd"), 0);
}
