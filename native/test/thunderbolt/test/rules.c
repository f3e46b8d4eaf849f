// Each rule, broken and caught. Where a rule has a limit, the last allowed case comes first.
#include "rig.h"

#include <pthread.h>

TEST(rule_uc_only) {
    open_both("");
    struct ibv_qp_init_attr request = qp_request(&left, 16);
    request.qp_type = IBV_QPT_RC;
    CHECK_BREAKS("uc_only", left.create_qp(left.pd, &request));
}

#define CHECK_SEND_BREAKS(rule, change)                        \
    do {                                                       \
        struct ibv_sge sge = sge_at(&left, 0, FRAME_BYTES);    \
        struct ibv_send_wr request = send_request(&sge);       \
        change;                                                \
        CHECK_BREAKS(rule, post_send_request(&left, request)); \
    } while (0)

static void connect_with_receive(void) {
    connect_both("");
    post_recv(&right, 0, FRAME_BYTES);
}

TEST(rule_send_only) {
    connect_with_receive();
    CHECK_SEND_BREAKS("send_only", request.opcode = IBV_WR_RDMA_WRITE);
    CHECK_SEND_BREAKS("send_only", request.send_flags |= IBV_SEND_INLINE);
}

TEST(rule_signalled_sends) {
    connect_with_receive();
    CHECK_SEND_BREAKS("signalled_sends", request.send_flags = 0);
}

TEST(rule_rkey_zero) {
    connect_with_receive();
    CHECK_SEND_BREAKS("rkey_zero", request.rkey = 5);
}

TEST(rule_one_sge) {
    connect_with_receive();
    CHECK_SEND_BREAKS("one_sge", request.num_sge = 2);
    CHECK_BREAKS("one_sge", post_recv_request(&left, (struct ibv_recv_wr){.num_sge = 0}));
    struct ibv_qp_init_attr request = qp_request(&left, 16);
    request.cap.max_recv_sge = 2;
    CHECK_BREAKS("one_sge", left.create_qp(left.pd, &request));
}

TEST(rule_sge_outside_mr) {
    connect_with_receive();
    post_recv(&left, BUFFER_BYTES - FRAME_BYTES, FRAME_BYTES);
    CHECK_BREAKS("sge_outside_mr", post_recv(&left, BUFFER_BYTES - FRAME_BYTES + 1, FRAME_BYTES));
    CHECK_SEND_BREAKS("sge_outside_mr", sge.addr--);
    CHECK_SEND_BREAKS("sge_outside_mr", sge.lkey++);
    struct ibv_mr *foreign = left.reg_mr(left.alloc_pd(left.context), left.buffer, MR_ALIGNMENT, ALL_ACCESS);
    CHECK_SEND_BREAKS("sge_outside_mr", sge.lkey = foreign->lkey);
}

TEST(rule_mr_access) {
    connect_both("");
    left.mr = left.reg_mr(left.pd, left.buffer, MR_ALIGNMENT, 0);
    CHECK(delivers(&left, &right, 64));
    CHECK_BREAKS("mr_access", post_recv(&left, 0, 64));
}

TEST(rule_message_size) {
    connect_with_receive();
    CHECK_SEND_BREAKS("message_size", sge.length = 16773121);
    CHECK_SEND_BREAKS("message_size", sge.length = 0);
    CHECK_BREAKS("message_size", post_recv(&left, 0, 16773121));
}

TEST(rule_frame_count) {
    connect_both("");
    post_recv(&right, 0, 2 * FRAME_BYTES);
    CHECK_BREAKS("frame_count", post_send(&left, 0, FRAME_BYTES));
    CHECK_BREAKS("frame_count", post_send(&left, 0, 2 * FRAME_BYTES + 1));
    post_send(&left, 0, FRAME_BYTES + 1);
    CHECK_EQUAL(next_completion(&right).byte_len, FRAME_BYTES + 1);
}

TEST(rule_depth) {
    connect_both("depth=4");
    post_recv(&right, 0, 3 * FRAME_BYTES + 1);
    CHECK_BREAKS("depth", post_recv(&right, 0, 1));
    post_send(&left, 0, 3 * FRAME_BYTES + 1);
    next_completion(&right);
    post_recv(&right, 0, 1);
    CHECK_BREAKS("depth", post_send(&left, 0, 1));
    next_completion(&left);
    post_send(&left, 0, 1);
    struct ibv_qp_init_attr request = qp_request(&left, 4095);
    CHECK(left.create_qp(left.pd, &request));
    request = qp_request(&left, 4096);
    CHECK_BREAKS("depth", left.create_qp(left.pd, &request));
}

TEST(rule_cq_overflow) {
    open_both("");
    left.cq = left.create_cq(left.context, 1, NULL, NULL, 0);
    reconnect_both();
    post_recv(&right, 0, 1);
    post_recv(&right, 0, 1);
    post_send(&left, 0, 1);
    CHECK_BREAKS("cq_overflow", post_send(&left, 0, 1));
}

TEST(rule_max_mr) {
    open_both("");
    CHECK_EQUAL(left.dereg_mr(left.mr), 0);
    for (int i = 0; i < 100; i++) {
        CHECK(left.reg_mr(left.pd, left.buffer, MR_ALIGNMENT, ALL_ACCESS));
    }
    CHECK_BREAKS("max_mr", left.reg_mr(left.pd, left.buffer, MR_ALIGNMENT, ALL_ACCESS));
}

TEST(rule_max_qp) {
    open_both("");
    add_qp(&left);
    add_qp(&left);
    CHECK_BREAKS("max_qp", add_qp(&left));
    CHECK_EQUAL(left.destroy_qp(left.qp), 0);
    add_qp(&left);
}

TEST(rule_mr_alignment) {
    open_both("");
    CHECK_BREAKS("mr_alignment", left.reg_mr(left.pd, left.buffer + FRAME_BYTES, MR_ALIGNMENT, ALL_ACCESS));
    CHECK_BREAKS("mr_alignment", left.reg_mr(left.pd, left.buffer, FRAME_BYTES, ALL_ACCESS));
}

TEST(rule_mr_crosses_4gib) {
    open_both("");
    // Registering touches no memory, so none is mapped here.
    void *last_page = (void *)((UINT64_C(3) << 32) - MR_ALIGNMENT);
    CHECK(left.reg_mr(left.pd, last_page, MR_ALIGNMENT, ALL_ACCESS));
    CHECK_BREAKS("mr_crosses_4gib", left.reg_mr(left.pd, last_page, 2 * MR_ALIGNMENT, ALL_ACCESS));
}

TEST(rule_dereg_while_posted) {
    connect_with_receive();
    CHECK_BREAKS("dereg_while_posted", right.dereg_mr(right.mr));
    post_send(&left, 0, FRAME_BYTES);
    next_completion(&right);
    CHECK_EQUAL(right.dereg_mr(right.mr), 0);
}

TEST(rule_send_before_receive) {
    connect_both("");
    CHECK_BREAKS("send_before_receive", post_send(&left, 0, 64));
    CHECK(delivers(&left, &right, 64));
    CHECK_BREAKS("send_before_receive", post_send(&left, 0, 64));
}

TEST(rules_of_posting_before_rts) {
    open_both("");
    CHECK_BREAKS("receive_before_rts", post_recv(&left, 0, 64));
    CHECK_EQUAL(try_rtr(&left, address_of(&right)), 0);
    CHECK_BREAKS("receive_before_rts", post_recv(&left, 0, 64));
    CHECK_BREAKS("send_before_rts", post_send(&left, 0, 64));
}

TEST(rules_of_qp_mask_order_and_attributes) {
    open_both("");
    struct ibv_qp_init_attr creation = qp_request(&left, 16);
    left.qp = left.create_qp(left.pd, &creation);
    CHECK_BREAKS("qp_mask", move_to(&left, IBV_QPS_INIT, 0x31));
    CHECK_BREAKS("qp_attributes", left.modify_qp(left.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_INIT}, 0x39));
    CHECK_BREAKS("qp_order", try_rtr(&left, address_of(&right)));
    CHECK_EQUAL(move_to(&left, IBV_QPS_INIT, 0x39), 0);

    struct ibv_qp_attr request = rtr_request(&left, address_of(&right));
    CHECK_BREAKS("qp_mask", left.modify_qp(left.qp, &request, 0x129181));
    request.ah_attr.grh.hop_limit = 64;
    CHECK_BREAKS("qp_attributes", left.modify_qp(left.qp, &request, 0x101181));
    CHECK_BREAKS("qp_order", move_to(&left, IBV_QPS_RTS, 0x10001));
    CHECK_EQUAL(try_rtr(&left, address_of(&right)), 0);

    CHECK_BREAKS("qp_mask", move_to(&left, IBV_QPS_RTS, 0x12e01));
    CHECK_EQUAL(left.modify_qp(left.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .sq_psn = PSN + 1}, 0x10001), 0);
    connect_to(&right, address_of(&left));
    post_recv(&right, 0, 64);
    CHECK_BREAKS("qp_attributes", post_send(&left, 0, 64));
}

TEST(rule_rtr_retry) {
    open_both("");
    CHECK_EQUAL(try_rtr(&left, address_of(&left)), -60);
    CHECK_BREAKS("rtr_retry", try_rtr(&left, address_of(&right)));
}

TEST(rule_err_or_reset) {
    connect_both("");
    CHECK_BREAKS("err_or_reset", move_to(&left, IBV_QPS_ERR, IBV_QP_STATE));
    CHECK_BREAKS("err_or_reset", move_to(&left, IBV_QPS_RESET, IBV_QP_STATE));
    post_recv(&left, 0, FRAME_BYTES);
    CHECK_EQUAL(move_to(&left, IBV_QPS_ERR, IBV_QP_STATE), 0);
    CHECK_EQUAL(next_completion(&left).status, IBV_WC_WR_FLUSH_ERR);
    CHECK_EQUAL(left.dereg_mr(left.mr), 0);
}

TEST(rule_quiet_after_link_loss) {
    connect_both("quiet_ms=60000");
    post_recv(&left, 0, FRAME_BYTES);
    set_cable("unplugged");
    CHECK(stays_quiet(&left));
    CHECK_BREAKS("quiet_after_link_loss", left.destroy_qp(left.qp));
    CHECK_BREAKS("quiet_after_link_loss", move_to(&left, IBV_QPS_ERR, IBV_QP_STATE));
}

TEST(after_the_quiet_time_posted_work_can_be_cleared) {
    connect_both("quiet_ms=1");
    post_recv(&left, 0, FRAME_BYTES);
    set_cable("unplugged");
    CHECK(stays_quiet(&left));
    sleep_ms(2);
    CHECK(left.destroy_qp(left.qp) == 0 && left.dereg_mr(left.mr) == 0);
}

static void *poll_left(void *unused) {
    poll_once(&left, &(struct ibv_wc){0});
    return unused;
}

static void *list_left(void *unused) {
    left.free_device_list(left.get_device_list(NULL));
    return unused;
}

static void on_another_thread(void *(*body)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

TEST(rule_one_thread) {
    make_macs("");
    load_library(&left, "left");
    on_another_thread(list_left);
    open_end(&left, "left", 0);
    CHECK_BREAKS("one_thread", on_another_thread(poll_left));
    CHECK_BREAKS("one_thread", on_another_thread(list_left));
}

TEST(rule_teardown_after_link_loss) {
    open_both("");
    CHECK_EQUAL(try_rtr(&left, address_of(&right)), 0);
    set_cable("unplugged");
    CHECK_BREAKS("teardown_after_link_loss", right.dealloc_pd(right.pd));
    set_cable("plugged");
    CHECK_EQUAL(right.destroy_qp(right.qp), 0); // it was never connected
    CHECK_BREAKS("teardown_after_link_loss", left.destroy_cq(left.cq));
    CHECK_BREAKS("teardown_after_link_loss", left.dealloc_pd(left.pd));
    CHECK_BREAKS("teardown_after_link_loss", left.close_device(left.context));
    CHECK_EQUAL(left.dereg_mr(left.mr), 0);
}

// Started before this process opens anything, so that it shares nothing with it.
static pid_t start_port_holder(void) {
    pid_t holder = start_copy();
    if (holder == 0) {
        open_end(&left, "left", 0);
        pause();
    }
    while (!count_lines("left/events", "create_qp ")) {
        sleep_ms(1);
    }
    return holder;
}

TEST(rule_second_process) {
    make_macs("");
    pid_t holder = start_port_holder();
    CHECK_BREAKS("second_process", open_end(&left, "left", 0));
    kill_copy(holder);
    open_end(&left, "left", 0);
}

TEST(allowed_second_processes_share_max_qp) {
    make_macs("second_process=allow max_qp=2");
    pid_t holder = start_port_holder();
    open_end(&left, "left", 0);
    CHECK_BREAKS("max_qp", add_qp(&left));
    kill_copy(holder);
    add_qp(&left);
}

TEST(rule_bad_handle) {
    open_both("");
    CHECK_BREAKS("bad_handle", left.reg_mr(NULL, left.buffer, MR_ALIGNMENT, ALL_ACCESS));
    CHECK_EQUAL(left.dereg_mr(left.mr), 0);
    CHECK_BREAKS("bad_handle", left.dereg_mr(left.mr));
}
