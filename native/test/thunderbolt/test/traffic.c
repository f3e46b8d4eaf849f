// Bytes crossing the cable, within one process and between two.
#include "rig.h"

#include <stdio.h>
#include <sys/socket.h>

// Stands in for the connection over which real peers trade addresses and credit.
static int channel;

static void tell(const void *bytes, size_t length) {
    CHECK_EQUAL(write(channel, bytes, length), length);
}

static void hear(void *bytes, size_t length) {
    CHECK_EQUAL(read(channel, bytes, length), length);
}

static void meet_peer(void) {
    char token = 0;
    tell(&token, 1);
    hear(&token, 1);
}

static void connect_over_channel(struct end *end) {
    struct address own = address_of(end), peer;
    tell(&own, sizeof own);
    hear(&peer, sizeof peer);
    connect_to(end, peer);
}

// Runs `body` as the right Mac in another process, connected to the left Mac in this one.
static pid_t start_right(void (*body)(void)) {
    int channels[2];
    CHECK_EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, channels), 0);
    pid_t process = start_copy();
    channel = channels[process == 0];
    close(channels[process != 0]);
    if (process == 0) {
        open_end(&right, "right", 0);
        connect_over_channel(&right);
        body();
        exit_copy();
    }
    left.context ? add_qp(&left) : open_end(&left, "left", 0);
    connect_over_channel(&left);
    return process;
}

static const uint32_t LENGTHS[] = {1, 4095, 4096, 4097, 128 * KIB, 5 * MIB + 3, MAX_MESSAGE_BYTES, 77};

// Both directions at once.
static void trade_messages(struct end *end, unsigned own_seed, unsigned peer_seed) {
    uint8_t *expected = map_buffer(MAX_MESSAGE_BYTES);
    for (unsigned i = 0; i < COUNT_OF(LENGTHS); i++) {
        fill(end->buffer, LENGTHS[i], own_seed + i);
        fill(expected, LENGTHS[i], peer_seed + i);
        post_recv(end, 16 * MIB, LENGTHS[i]);
        meet_peer();
        post_send(end, 0, LENGTHS[i]);
        struct ibv_wc first = next_completion(end), second = next_completion(end);
        struct ibv_wc received = first.opcode == IBV_WC_RECV ? first : second;
        CHECK(first.status == IBV_WC_SUCCESS && second.status == IBV_WC_SUCCESS && first.opcode != second.opcode);
        CHECK(received.wr_id == 16 * MIB && received.byte_len == LENGTHS[i] && received.qp_num == end->qp->qp_num);
        CHECK_EQUAL(memcmp(end->buffer + 16 * MIB, expected, LENGTHS[i]), 0);
    }
}

static void trade_as_right(void) {
    trade_messages(&right, 200, 100);
}

TEST(two_processes_trade_messages_of_every_size) {
    make_macs("depth=4095");
    pid_t peer = start_right(trade_as_right);
    trade_messages(&left, 100, 200);
    check_exited(peer);
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(LENGTHS); i++) {
        total += LENGTHS[i];
    }
    CHECK(counter("left", MESSAGES_SENT) == COUNT_OF(LENGTHS) && counter("left", BYTES_SENT) == total);
    CHECK(counter("right", MESSAGES_RECEIVED) == COUNT_OF(LENGTHS) && counter("right", BYTES_RECEIVED) == total);
    CHECK(counter("left", LARGEST_SENT) == MAX_MESSAGE_BYTES && counter("left", LARGEST_RECEIVED) == MAX_MESSAGE_BYTES);
}

// More messages than a queue has slots, so that every index wraps.
enum { BATCHES = 300, BATCH_MESSAGES = 16, MESSAGE_BYTES = 128 * KIB };

static void receive_stream(void) {
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        for (size_t i = 0; i < BATCH_MESSAGES; i++) {
            post_recv(&right, i * MESSAGE_BYTES, MESSAGE_BYTES);
        }
        meet_peer();
        for (uint32_t i = 0; i < BATCH_MESSAGES; i++) {
            CHECK_EQUAL(next_completion(&right).wr_id, i * MESSAGE_BYTES);
            CHECK_EQUAL(*(uint32_t *)(right.buffer + i * MESSAGE_BYTES), batch * BATCH_MESSAGES + i);
        }
    }
}

TEST(a_long_stream_stays_in_order) {
    make_macs("");
    pid_t peer = start_right(receive_stream);
    double start_ms = now_ms();
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        meet_peer();
        for (uint32_t i = 0; i < BATCH_MESSAGES; i++) {
            *(uint32_t *)(left.buffer + i * MESSAGE_BYTES) = batch * BATCH_MESSAGES + i;
            post_send(&left, i * MESSAGE_BYTES, MESSAGE_BYTES);
        }
        for (size_t i = 0; i < BATCH_MESSAGES; i++) {
            CHECK_EQUAL(next_completion(&left).wr_id, i * MESSAGE_BYTES);
        }
    }
    check_exited(peer);
    printf("     %.1f GB/s\n", (double)counter("right", BYTES_RECEIVED) / (now_ms() - start_ms) / 1e6);
}

static void post_and_wait_to_die(void) {
    post_recv(&right, 0, 8 * MIB);
    post_recv(&right, 8 * MIB, FRAME_BYTES);
    meet_peer();
    pause();
}

static void receive_one(void) {
    post_recv(&right, 0, 1);
    meet_peer();
    CHECK(next_completion(&right).byte_len == 1 && right.buffer[0] == 42);
}

TEST(a_killed_peer_is_silent_and_can_be_replaced) {
    make_macs("depth=4095");
    make_mac("right", "port rdma_en2 cable=a ip=10.77.1.2 depth=4095 max_qp=1");
    pid_t peer = start_right(post_and_wait_to_die);
    meet_peer();
    post_recv(&left, 16 * MIB, FRAME_BYTES);
    post_send(&left, 0, 8 * MIB);
    kill_copy(peer);
    post_send(&left, 0, FRAME_BYTES);
    post_send(&left, 0, FRAME_BYTES); // has no receive, which is no fault of the sender's now
    CHECK(stays_quiet(&left));

    peer = start_right(receive_one);
    meet_peer();
    left.buffer[0] = 42;
    post_send(&left, 0, 1);
    CHECK_EQUAL(next_completion(&left).qp_num, left.qp->qp_num);
    check_exited(peer);
}

TEST(a_send_to_a_destroyed_qp_never_completes) {
    connect_both("");
    post_recv(&right, 0, 64);
    CHECK_EQUAL(right.destroy_qp(right.qp), 0);
    sleep_ms(3);
    post_send(&left, 0, 64);
    CHECK(stays_quiet(&left));
}

TEST(a_qp_that_its_peer_did_not_choose_carries_nothing) {
    connect_both("");
    add_qp(&left);
    connect_to(&left, address_of(&right));
    post_recv(&right, 0, 64);
    post_send(&left, 0, 64);
    CHECK(stays_quiet(&left) && stays_quiet(&right));
}

TEST(chained_requests_are_all_posted) {
    connect_both("");
    struct ibv_sge from[] = {sge_at(&left, 0, 1), sge_at(&left, 1, 2)};
    struct ibv_sge to[] = {sge_at(&right, 0, 1), sge_at(&right, FRAME_BYTES, 2)};
    struct ibv_recv_wr second_receive = {.sg_list = &to[1], .num_sge = 1};
    post_recv_request(&right, (struct ibv_recv_wr){.next = &second_receive, .sg_list = to, .num_sge = 1});
    struct ibv_send_wr first_send = send_request(from), second_send = send_request(&from[1]);
    first_send.next = &second_send;
    post_send_request(&left, first_send);
    struct ibv_wc received[3];
    CHECK_EQUAL(right.context->poll_cq(right.cq, 3, received), 2);
    CHECK(received[0].byte_len == 1 && received[1].byte_len == 2);
}

TEST(a_partial_frame_damages_what_follows_it) {
    connect_both("");
    CHECK(delivers(&left, &right, FRAME_BYTES));
    CHECK_EQUAL(right.buffer[FRAME_BYTES], 0);
    CHECK(delivers(&left, &right, FRAME_BYTES + 100));
    CHECK(right.buffer[FRAME_BYTES + 100] == 0xdb && right.buffer[2 * FRAME_BYTES - 1] == 0xdb);
    CHECK_EQUAL(right.buffer[2 * FRAME_BYTES], 0);
}

TEST(a_partial_frame_stops_at_the_end_of_its_mr) {
    connect_both("");
    right.mr = right.reg_mr(right.pd, right.buffer, MR_ALIGNMENT, ALL_ACCESS);
    post_recv(&right, MR_ALIGNMENT - 100, 50);
    post_send(&left, 0, 50);
    CHECK_EQUAL(next_completion(&right).status, IBV_WC_SUCCESS);
    CHECK(right.buffer[MR_ALIGNMENT - 1] == 0xdb && right.buffer[MR_ALIGNMENT] == 0);
}

TEST(a_rate_limit_slows_a_port) {
    connect_both("rate=10000000");
    double start_ms = now_ms();
    CHECK(delivers(&left, &right, 1000000));
    CHECK(now_ms() - start_ms > 85);
}
