// Each fault, showing its effect.
#include "rig.h"

#define FAULT "left/faults/fault"

static int port_state(struct end *end) {
    struct ibv_port_attr port;
    CHECK_EQUAL(end->query_port(end->context, 1, &port), 0);
    return port.state;
}

TEST(a_cable_pull_segfaults_both_ends) {
    connect_both("");
    post_recv(&right, 0, 64);
    set_cable("unplugged");
    CHECK(port_state(&left) == IBV_PORT_DOWN && port_state(&right) == IBV_PORT_DOWN);
    CHECK(!left.alloc_pd(left.context) && !right.alloc_pd(right.context));
    post_send(&left, 0, 64);
    CHECK(stays_quiet(&left) && stays_quiet(&right));
    CHECK_SEGFAULTS(post_recv(&left, 0, 64));
    CHECK_SEGFAULTS(post_recv(&right, 0, 64));
    CHECK_EQUAL(count_lines("right/events", "segfault port=rdma_en2 cause=cable"), 1);

    set_cable(NULL);
    CHECK(port_state(&left) == IBV_PORT_ACTIVE && stays_quiet(&left));
    CHECK_SEGFAULTS(post_recv(&left, 0, 64));
    reconnect_both();
    CHECK(delivers(&left, &right, 64));
}

TEST(a_pull_that_nobody_saw_still_counts) {
    connect_both("");
    set_cable("unplugged\n");
    set_cable("plugged\n");
    CHECK_SEGFAULTS(post_recv(&left, 0, 64));
}

TEST(rtr_fails_while_unplugged) {
    open_both("");
    set_cable("unplugged");
    CHECK_EQUAL(try_rtr(&left, address_of(&right)), -60);
}

static void restart_and_trade(void) {
    open_end(&left, "left", 0);
    open_end(&right, "right", 0);
    join(&left, &right);
    CHECK(delivers(&left, &right, 4000));
    CHECK(delivers(&right, &left, 4000));
    CHECK(delivers(&right, &left, 4000));
    post_recv(&left, 0, 64);
}

TEST(a_segfault_comes_once_after_so_many_bytes) {
    make_macs("");
    set_fault(FAULT, "segfault after=12000");
    CHECK_SEGFAULTS(restart_and_trade());
    CHECK_EQUAL(counter("left", BYTES_SENT) + counter("left", BYTES_RECEIVED), 12000);
    set_fault("left/faults/unrelated", "late_mr");
    CHECK_EXITS(restart_and_trade());
    set_fault(FAULT, "segfault after=12000");
    CHECK_SEGFAULTS(restart_and_trade());
}

TEST(after_a_loss_messages_land_in_the_wrong_slot) {
    connect_both("");
    CHECK(delivers(&left, &right, 64));
    set_fault(FAULT, "lose nth=2");
    for (size_t i = 0; i < 4; i++) {
        left.buffer[i * FRAME_BYTES] = (uint8_t)(10 + i);
        post_recv(&right, i * FRAME_BYTES, FRAME_BYTES);
        post_send(&left, i * FRAME_BYTES, FRAME_BYTES);
        CHECK_EQUAL(next_completion(&left).status, IBV_WC_SUCCESS);
    }
    const uint8_t landed[] = {10, 12, 13};
    for (size_t i = 0; i < COUNT_OF(landed); i++) {
        CHECK_EQUAL(next_completion(&right).status, IBV_WC_SUCCESS);
        CHECK_EQUAL(right.buffer[i * FRAME_BYTES], landed[i]);
    }
    CHECK(stays_quiet(&right));
    CHECK(counter("left", LOST) == 1 && count_lines("left/events", "lose ") == 1);
}

TEST(a_mismatch_after_a_loss_is_an_error_completion) {
    connect_both("");
    set_fault(FAULT, "lose");
    CHECK(!delivers(&left, &right, FRAME_BYTES));
    fill(left.buffer, 2 * FRAME_BYTES, 1);
    for (int i = 0; i < 2; i++) {
        post_recv(&right, MIB, 2 * FRAME_BYTES);
        post_send(&left, 0, 2 * FRAME_BYTES);
    }
    CHECK_EQUAL(next_completion(&right).status, IBV_WC_LOC_LEN_ERR);
    CHECK_EQUAL(memcmp(right.buffer, map_buffer(MIB), 2 * FRAME_BYTES), 0);
    CHECK_EQUAL(next_completion(&right).status, IBV_WC_SUCCESS);
    CHECK_EQUAL(memcmp(right.buffer + MIB, left.buffer, 2 * FRAME_BYTES), 0);
}

TEST(corruption_flips_one_bit_of_one_message) {
    connect_both("");
    set_fault(FAULT, "corrupt nth=2 above=64");
    CHECK(delivers(&left, &right, MIB));
    CHECK(delivers(&left, &right, 64));
    CHECK(!delivers(&left, &right, MIB));
    right.buffer[MIB / 2] ^= 1;
    CHECK_EQUAL(memcmp(left.buffer, right.buffer, MIB), 0);
    CHECK(delivers(&left, &right, MIB));
}

TEST(a_hollow_message_completes_at_both_ends_and_moves_nothing) {
    connect_both("");
    set_fault(FAULT, "hollow above=4096");
    fill(left.buffer, MIB, 1);
    fill(right.buffer, MIB, 2);
    fill(right.buffer + MIB, MIB, 2);
    post_recv(&right, 0, MIB);
    post_send(&left, 0, MIB);
    CHECK_EQUAL(next_completion(&left).status, IBV_WC_SUCCESS);
    struct ibv_wc received = next_completion(&right);
    CHECK(received.status == IBV_WC_SUCCESS && received.byte_len == MIB);
    CHECK_EQUAL(memcmp(right.buffer, right.buffer + MIB, MIB), 0);
    CHECK(delivers(&left, &right, 4096));
    set_fault(FAULT, NULL);
    CHECK(delivers(&left, &right, MIB));
}

TEST(a_silent_port_completes_nothing_until_it_wakes) {
    connect_both("");
    set_fault(FAULT, "silent");
    post_recv(&left, 0, 64);
    post_recv(&right, 0, 64);
    post_send(&left, MIB, 64);
    post_send(&right, MIB, 64);
    CHECK(stays_quiet(&left) && stays_quiet(&right));
    set_fault(FAULT, NULL);
    CHECK_EQUAL(next_completion(&left).opcode, IBV_WC_SEND);
    CHECK_EQUAL(next_completion(&right).opcode, IBV_WC_SEND);
    CHECK_EQUAL(next_completion(&right).opcode, IBV_WC_RECV);
    CHECK_EQUAL(next_completion(&left).opcode, IBV_WC_RECV);
}

TEST(teardown_hangs) {
    connect_both("");
    set_fault(FAULT, "hang");
    CHECK(delivers(&left, &right, 64));
    CHECK_HANGS(left.destroy_qp(left.qp));
    CHECK_HANGS(left.dealloc_pd(left.pd));
    CHECK_HANGS(left.close_device(left.context));
}

TEST(a_named_call_hangs) {
    connect_both("");
    set_fault(FAULT, "hang call=ibv_poll_cq");
    CHECK_HANGS(stays_quiet(&left));
    set_fault(FAULT, "hang call=ibv_get_device_list");
    CHECK_HANGS(left.get_device_list(NULL));
    set_fault(FAULT, "hang call=ibv_open_device port=rdma_en2");
    CHECK_HANGS(open_port(&left, 0));
    CHECK_EQUAL(left.destroy_qp(left.qp), 0);
}

TEST(an_active_port_gives_a_null_pd) {
    open_both("");
    set_fault(FAULT, "null_pd");
    CHECK(port_state(&left) == IBV_PORT_ACTIVE && !left.alloc_pd(left.context));
    set_fault(FAULT, NULL);
    CHECK(left.alloc_pd(left.context));
}

static int rtr_on_fresh_qp(void) {
    CHECK_EQUAL(left.destroy_qp(left.qp), 0);
    add_qp(&left);
    return try_rtr(&left, address_of(&right));
}

TEST(rtr_fails_always_or_so_many_times) {
    open_both("");
    const char *faults[] = {"rtr_error code=16", "rtr_error code=22", "rtr_error code=60", "rtr_error code=96"};
    const int errors[] = {-16, -22, -60, -96};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        set_fault(FAULT, faults[i]);
        CHECK(rtr_on_fresh_qp() == errors[i] && rtr_on_fresh_qp() == errors[i]);
    }
    set_fault(FAULT, "rtr_error code=16 times=2");
    CHECK(rtr_on_fresh_qp() == -16 && rtr_on_fresh_qp() == -16 && rtr_on_fresh_qp() == 0);
    CHECK_EQUAL(count_lines("left/events", "rtr port=rdma_en2 result=16 "), 4);
}

TEST(one_direction_is_dead) {
    connect_both("");
    set_fault(FAULT, "drop");
    CHECK(!delivers(&left, &right, 1) && delivers(&right, &left, 1));
    reconnect_both();
    CHECK(!delivers(&left, &right, 1));
}

TEST(one_direction_is_dead_on_the_first_qps) {
    open_both("");
    set_fault(FAULT, "drop qps=2 above=64");
    join(&left, &right);
    CHECK(delivers(&left, &right, 64) && !delivers(&left, &right, 65) && delivers(&right, &left, 65));
    reconnect_both();
    CHECK(!delivers(&left, &right, 65));
    reconnect_both();
    CHECK(delivers(&left, &right, 65));
}

TEST(nothing_above_a_size_arrives) {
    connect_both("");
    set_fault(FAULT, "drop above=16384");
    CHECK(delivers(&left, &right, 16384) && !delivers(&left, &right, 16385));
    CHECK_EQUAL(counter("right", LARGEST_RECEIVED), 16384);
}

TEST(an_idle_link_dies_and_a_busy_one_does_not) {
    open_both("");
    set_fault(FAULT, "idle_death ms=300");
    join(&left, &right);
    for (double end_ms = now_ms() + 400; now_ms() < end_ms; sleep_ms(10)) {
        CHECK(delivers(&right, &left, 64));
    }
    CHECK(delivers(&left, &right, 64));
    post_recv(&left, 0, 64);
    post_recv(&right, 0, 64);
    sleep_ms(310);
    post_send(&right, 0, 64);
    set_fault(FAULT, NULL);
    post_send(&left, 0, 64);
    CHECK(stays_quiet(&left) && stays_quiet(&right));
    CHECK_EQUAL(count_lines("right/events", "idle_death "), 1);
}

TEST(a_throttle_holds_a_message_halfway) {
    connect_both("");
    set_fault(FAULT, "throttle rate=10000");
    memset(left.buffer, 1, MIB);
    post_recv(&right, 0, MIB);
    post_send(&left, 0, MIB);
    CHECK(stays_quiet(&left) && stays_quiet(&right));
    CHECK(right.buffer[0] == 1 && right.buffer[MIB - 1] == 0);
    set_fault(FAULT, NULL);
    next_completion(&left);
    CHECK(next_completion(&right).byte_len == MIB && right.buffer[MIB - 1] == 1);
}

static struct ibv_mr *register_page(void) {
    return left.reg_mr(left.pd, left.buffer, MR_ALIGNMENT, ALL_ACCESS);
}

TEST(mrs_are_used_up) {
    open_both("");
    set_fault(FAULT, "mrs_used_up after=2");
    CHECK(register_page());
    CHECK(!register_page() && errno == 12);
    CHECK_EQUAL(left.dereg_mr(left.mr), 0);
    CHECK(register_page());
}

TEST(late_registration_is_refused) {
    open_both("");
    set_fault(FAULT, "late_mr");
    CHECK(register_page());
    join(&left, &right);
    struct ibv_mr *late = left.reg_mr(left.pd, left.buffer, MR_ALIGNMENT, ALL_ACCESS);
    CHECK(late);
    struct ibv_sge sge = {(uintptr_t)left.buffer, FRAME_BYTES, late->lkey};
    struct ibv_recv_wr receive = {.sg_list = &sge, .num_sge = 1}, *refused = NULL;
    CHECK(left.context->post_recv(left.qp, &receive, &refused) == -14 && refused == &receive);
    CHECK(delivers(&right, &left, FRAME_BYTES));
    set_fault(FAULT, NULL);
    CHECK_EQUAL(left.context->post_recv(left.qp, &receive, &refused), 0);
}
