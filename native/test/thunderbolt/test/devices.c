// Configuration, queries, and calls that fail in the ordinary way.
#include "rig.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

TEST(ports_are_listed_in_order) {
    make_mac("left", "port rdma_en5 cable=b\nport rdma_en2 cable=a");
    load_library(&left, "left");
    int count;
    struct ibv_device **devices = left.get_device_list(&count);
    CHECK(count == 2 && !devices[2]);
    CHECK_EQUAL(strcmp(left.get_device_name(devices[0]), "rdma_en5"), 0);
    CHECK_EQUAL(strcmp(left.get_device_name(devices[1]), "rdma_en2"), 0);
    CHECK_EQUAL(devices[0]->transport_type, 100);
}

TEST(queries_answer_as_configured) {
    open_both("max_mr=9");
    struct ibv_port_attr ports[2];
    memset(ports, 0x55, sizeof ports);
    CHECK_EQUAL(right.query_port(right.context, 1, ports), 0);
    CHECK(ports[0].state == IBV_PORT_ACTIVE && ports[0].link_layer == 100 && ports[0].lid == 4);
    CHECK_EQUAL(ports[1].state, 0x55555555);
    CHECK_EQUAL(right.query_port(right.context, 2, ports), -22);

    struct ibv_device_attr device;
    CHECK_EQUAL(right.query_device(right.context, &device), 0);
    CHECK(device.max_qp == 3 && device.max_mr == 9 && device.max_sge == 1);
    CHECK(right.mr->lkey != 0 && right.mr->rkey == 0);

    union ibv_gid gids[3];
    for (int i = 0; i < 3; i++) {
        CHECK_EQUAL(right.query_gid(right.context, 1, i, &gids[i]), 0);
    }
    CHECK(gids[0].raw[0] == 0xfe && gids[0].raw[1] == 0x80);
    CHECK(!gids[1].halves[0] && !gids[1].halves[1]);
    CHECK_EQUAL(memcmp(gids[2].raw, (uint8_t[16]){[10] = 0xff, 0xff, 10, 77, 1, 2}, 16), 0);
    CHECK_EQUAL(right.query_gid(right.context, 1, ports[0].gid_tbl_len, gids), -22);
}

TEST(a_port_with_no_cable_is_down) {
    make_mac("left", "port rdma_en2 cable=none");
    load_library(&left, "left");
    open_port(&left, 0);
    struct ibv_port_attr port;
    left.query_port(left.context, 1, &port);
    CHECK_EQUAL(port.state, IBV_PORT_DOWN);
    CHECK(!left.alloc_pd(left.context));
    CHECK_EQUAL(left.close_device(left.context), 0);
}

static struct ibv_qp_cap grant_of(struct end *end) {
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;
    CHECK_EQUAL(end->query_qp(end->qp, &attr, 0, &init), 0);
    CHECK_EQUAL(memcmp(&attr.cap, &init.cap, sizeof attr.cap), 0);
    return attr.cap;
}

TEST(the_grant_differs_from_the_request) {
    make_macs("");
    make_mac("right", "port rdma_en2 cable=a depth=5");
    open_end(&left, "left", 0);
    open_end(&right, "right", 0);
    CHECK(grant_of(&left).max_send_wr == 768 && grant_of(&left).max_recv_wr == 768);
    CHECK(grant_of(&right).max_send_wr == 5 && grant_of(&right).max_recv_wr == 5);
}

TEST(dmabuf_is_not_supported) {
    open_both("");
    CHECK(!left.reg_dmabuf_mr(left.pd, 0, MR_ALIGNMENT, 0, -1, ALL_ACCESS) && errno == 102);
}

TEST(teardown_works_only_in_reverse_order) {
    connect_both("error_sign=positive");
    post_recv(&left, 0, FRAME_BYTES);
    CHECK_EQUAL(left.close_device(left.context), 16);
    CHECK_EQUAL(left.dealloc_pd(left.pd), 16);
    CHECK_EQUAL(left.destroy_cq(left.cq), 16);
    CHECK_EQUAL(left.destroy_qp(left.qp), 0);
    CHECK_EQUAL(left.dereg_mr(left.mr), 0);
    CHECK_EQUAL(left.destroy_cq(left.cq), 0);
    CHECK_EQUAL(left.dealloc_pd(left.pd), 0);
    CHECK_EQUAL(left.close_device(left.context), 0);
    CHECK_EXITS(open_port(&left, 0));

    char opened[NAME_BYTES];
    snprintf(opened, sizeof opened, "open port=rdma_en2 pid=%ld ", (long)getpid());
    const char *events[] = {opened, "alloc_pd port=rdma_en2 result=0", "reg_mr port=rdma_en2 result=0", "create_qp ",
                            "rtr port=rdma_en2 result=0", "destroy_qp ", "dereg_mr ", "dealloc_pd ", "close "};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        CHECK_EQUAL(count_lines("left/events", events[i]), 1);
    }
}

static int fresh_rtr(struct ibv_qp_attr request) {
    CHECK_EQUAL(left.destroy_qp(left.qp), 0);
    add_qp(&left);
    return left.modify_qp(left.qp, &request, RTR_MASK);
}

#define CHECK_RTR(change, expected)                \
    do {                                           \
        struct ibv_qp_attr request = good;         \
        request.change;                            \
        CHECK_EQUAL(fresh_rtr(request), expected); \
    } while (0)

TEST(rtr_refuses_a_wrong_address) {
    open_both("");
    address_of(&left);
    struct ibv_qp_attr good = rtr_request(&left, address_of(&right));
    CHECK_RTR(ah_attr.grh.sgid_index = 2, -96);
    CHECK_RTR(ah_attr.grh.sgid_index = 0, -22);
    CHECK_RTR(ah_attr.grh.sgid_index = 200, -22);
    CHECK_RTR(ah_attr.is_global = 0, -22);
    CHECK_RTR(ah_attr.grh.dgid.halves[1] = 0, -22);
    CHECK_RTR(ah_attr.grh.dgid.raw[15]++, -60);
    CHECK_RTR(ah_attr.dlid++, -60);
    CHECK_RTR(dest_qp_num += 1000, -60);
    CHECK_EQUAL(fresh_rtr(good), 0);
}

TEST(there_is_no_loopback) {
    open_both("");
    CHECK_EQUAL(try_rtr(&left, address_of(&left)), -60);
}

TEST(a_port_with_no_ip_cannot_connect) {
    make_macs("");
    make_mac("left", "port rdma_en2 cable=a ip=none");
    open_end(&left, "left", 0);
    open_end(&right, "right", 0);
    CHECK_EQUAL(address_of(&left).gid.halves[1], 0);
    left.gid_index = 1;
    CHECK_EQUAL(try_rtr(&left, address_of(&right)), -96);
}

TEST(two_cables_pair_by_name_and_have_their_own_faults) {
    make_mac("left", "port rdma_en2 cable=a ip=10.77.1.1\nport rdma_en3 cable=b ip=10.77.2.1");
    make_mac("right", "port rdma_en2 cable=b ip=10.77.2.2\nport rdma_en3 cable=a ip=10.77.1.2");
    struct end left_b, right_b;
    open_end(&left, "left", 0);
    open_end(&left_b, "left", 1);
    open_end(&right_b, "right", 0);
    open_end(&right, "right", 1);
    CHECK_EQUAL(try_rtr(&left, address_of(&right_b)), -60);
    add_qp(&left);
    join(&left, &right);
    join(&left_b, &right_b);
    set_fault("left/faults/f", "drop port=rdma_en3");
    CHECK(delivers(&left, &right, 64));
    set_cable("unplugged");
    CHECK(delivers(&right_b, &left_b, 64));
    CHECK(!delivers(&left_b, &right_b, 64));
}

static void *register_each_kind(void *unused) {
    open_both("heap_mr=refuse misaligned_mr=refuse");
    for (size_t bytes = MR_ALIGNMENT; bytes <= 64 * MIB; bytes *= 8) {
        void *aligned;
        CHECK_EQUAL(posix_memalign(&aligned, MR_ALIGNMENT, bytes), 0);
        CHECK(!left.reg_mr(left.pd, aligned, bytes, ALL_ACCESS) && errno == 14);
        CHECK(!left.reg_mr(left.pd, malloc(bytes), bytes, ALL_ACCESS) && errno == 14);
        CHECK(left.reg_mr(left.pd, map_buffer(bytes), bytes, ALL_ACCESS));
    }
    CHECK(!left.reg_mr(left.pd, left.buffer + FRAME_BYTES, MR_ALIGNMENT, ALL_ACCESS) && errno == 22);
    return unused;
}

TEST(heap_memory_can_be_refused) {
    register_each_kind(NULL);
}

// A JVM calls from such a thread, and it allocates from an arena of its own.
TEST(heap_memory_can_be_refused_off_the_main_thread) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, register_each_kind, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

TEST(heap_memory_is_accepted_by_default) {
    open_both("");
    void *aligned;
    CHECK_EQUAL(posix_memalign(&aligned, MR_ALIGNMENT, MR_ALIGNMENT), 0);
    CHECK(left.reg_mr(left.pd, aligned, MR_ALIGNMENT, ALL_ACCESS));
}

TEST(a_mistake_in_a_file_is_never_ignored) {
    const char *lines[] = {"prot rdma_en2", "port", "port p cabel=a", "port p ip=10.1", "port p lid=x",
                           "port p gid_index=0", "options heap_mr=no", "options depth", "fabric relative"};
    make_macs("");
    load_library(&left, "left");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        make_mac("left", lines[i]);
        CHECK_BREAKS("configuration", left.get_device_list(NULL));
    }
    make_macs("");
    open_port(&left, 0);
    const char *faults[] = {"loose", "lose ms=1", "lose nth=0", "lose port=en9", "hang call=ibv_nap", "lose\ncorrupt"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        write_text("left/faults/f", faults[i]);
        CHECK_BREAKS("configuration", left.alloc_pd(left.context));
    }
    set_fault("left/faults/f", NULL);
    set_cable("pulled");
    CHECK_BREAKS("configuration", left.alloc_pd(left.context));
}
