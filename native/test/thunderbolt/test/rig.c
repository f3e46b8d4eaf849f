#include "rig.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { NOTICE_MS = RECHECK_NS / 1000000 + 1 };

struct end left, right;

static void copy_file(const char *from, const char *to) {
    FILE *source = fopen(from, "rb"), *target = fopen(to, "wb");
    CHECK(source && target);
    char block[16 * KIB];
    for (size_t length; (length = fread(block, 1, sizeof block, source));) {
        CHECK_EQUAL(fwrite(block, 1, length, target), length);
    }
    CHECK(fclose(source) == 0 && fclose(target) == 0);
}

void make_mac(const char *mac, const char *lines) {
    char path[PATH_BYTES], here[PATH_BYTES], text[2 * PATH_BYTES];
    CHECK(getcwd(here, sizeof here));
    if (mkdir(mac, 0755) == 0) {
        snprintf(path, sizeof path, "%s/faults", mac);
        CHECK_EQUAL(mkdir(path, 0755), 0);
        snprintf(path, sizeof path, "%s/librdma.so", mac);
        copy_file(built_library(), path);
    }
    snprintf(path, sizeof path, "%s/thunderbolt.conf", mac);
    snprintf(text, sizeof text, "# %s\nfabric %s/fabric\n%s\n", mac, here, lines);
    write_text(path, text);
}

void make_macs(const char *options) {
    char lines[512];
    snprintf(lines, sizeof lines, "port rdma_en2 cable=a ip=10.77.1.1 lid=3\noptions %s", options);
    make_mac("left", lines);
    snprintf(lines, sizeof lines, "port rdma_en2 cable=a ip=10.77.1.2 gid_index=2 lid=4 %s", options);
    make_mac("right", lines);
}

void load_library(struct end *end, const char *mac) {
    char here[PATH_BYTES], path[2 * PATH_BYTES];
    CHECK(getcwd(here, sizeof here));
    snprintf(path, sizeof path, "%s/%s/librdma.so", here, mac);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
#define FIND_VERB(name) CHECK(end->name = (__typeof__(end->name))dlsym(library, "ibv_" #name));
    FOR_EACH_VERB(FIND_VERB)
}

void open_port(struct end *end, int index) {
    struct ibv_device **devices = end->get_device_list(NULL);
    CHECK(end->context = end->open_device(devices[index]));
    end->free_device_list(devices);
}

void open_end(struct end *end, const char *mac, int index) {
    load_library(end, mac);
    open_port(end, index);
    CHECK(end->pd = end->alloc_pd(end->context));
    CHECK(end->cq = end->create_cq(end->context, 2 * MAX_FRAMES, NULL, NULL, 0));
    end->buffer = map_buffer(BUFFER_BYTES);
    CHECK(end->mr = end->reg_mr(end->pd, end->buffer, BUFFER_BYTES, ALL_ACCESS));
    add_qp(end);
}

void open_both(const char *options) {
    make_macs(options);
    open_end(&left, "left", 0);
    open_end(&right, "right", 0);
}

void connect_both(const char *options) {
    open_both(options);
    join(&left, &right);
}

struct ibv_qp_init_attr qp_request(const struct end *end, uint32_t depth) {
    return (struct ibv_qp_init_attr){
        .send_cq = end->cq, .recv_cq = end->cq, .cap = {depth, depth, 1, 1, 0}, .qp_type = IBV_QPT_UC};
}

void add_qp(struct end *end) {
    struct ibv_qp_init_attr request = qp_request(end, 1024);
    CHECK(end->qp = end->create_qp(end->pd, &request));
    CHECK_EQUAL(move_to(end, IBV_QPS_INIT, 0x39), 0);
}

struct address address_of(struct end *end) {
    struct ibv_port_attr port;
    CHECK_EQUAL(end->query_port(end->context, 1, &port), 0);
    struct address address = {.lid = port.lid, .qpn = end->qp->qp_num};
    for (uint8_t index = 0; index < port.gid_tbl_len; index++) {
        union ibv_gid gid;
        CHECK_EQUAL(end->query_gid(end->context, 1, index, &gid), 0);
        if (gid.raw[0] == 0 && gid.raw[10] == 0xff) {
            address.gid = gid;
            end->gid_index = index;
        }
    }
    return address;
}

struct ibv_qp_attr rtr_request(const struct end *end, struct address peer) {
    return (struct ibv_qp_attr){
        .qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_4096, .rq_psn = PSN, .dest_qp_num = peer.qpn,
        .ah_attr = {.grh = {.dgid = peer.gid, .sgid_index = end->gid_index, .hop_limit = 1},
                    .dlid = peer.lid, .is_global = 1, .port_num = 1}};
}

int try_rtr(struct end *end, struct address peer) {
    address_of(end);
    struct ibv_qp_attr request = rtr_request(end, peer);
    return end->modify_qp(end->qp, &request, 0x101181);
}

int move_to(struct end *end, int state, int mask) {
    return end->modify_qp(end->qp, &(struct ibv_qp_attr){.qp_state = state, .port_num = 1, .sq_psn = PSN}, mask);
}

void connect_to(struct end *end, struct address peer) {
    CHECK_EQUAL(try_rtr(end, peer), 0);
    CHECK_EQUAL(move_to(end, IBV_QPS_RTS, 0x10001), 0);
}

void join(struct end *one, struct end *other) {
    connect_to(one, address_of(other));
    connect_to(other, address_of(one));
}

void reconnect_both(void) {
    add_qp(&left);
    add_qp(&right);
    join(&left, &right);
}

uint8_t *map_buffer(size_t bytes) {
    size_t alignment = MR_ALIGNMENT;
    while (alignment < bytes) {
        alignment *= 2;
    }
    uint8_t *start = mmap(NULL, 2 * alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(start != MAP_FAILED);
    return start + (alignment - (uintptr_t)start % alignment) % alignment;
}

void fill(uint8_t *bytes, size_t length, unsigned seed) {
    for (size_t i = 0; i < length; i++) {
        seed = seed * 1664525 + 1013904223;
        bytes[i] = (uint8_t)(seed >> 24);
    }
}

struct ibv_sge sge_at(const struct end *end, size_t offset, uint32_t length) {
    return (struct ibv_sge){(uintptr_t)end->buffer + offset, length, end->mr->lkey};
}

struct ibv_send_wr send_request(struct ibv_sge *sge) {
    return (struct ibv_send_wr){.sg_list = sge, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
}

void post_send_request(struct end *end, struct ibv_send_wr request) {
    struct ibv_send_wr *bad;
    CHECK_EQUAL(end->qp->context->post_send(end->qp, &request, &bad), 0);
}

void post_recv_request(struct end *end, struct ibv_recv_wr request) {
    struct ibv_recv_wr *bad;
    CHECK_EQUAL(end->qp->context->post_recv(end->qp, &request, &bad), 0);
}

void post_send(struct end *end, size_t offset, uint32_t length) {
    struct ibv_sge sge = sge_at(end, offset, length);
    struct ibv_send_wr request = send_request(&sge);
    request.wr_id = offset;
    post_send_request(end, request);
}

void post_recv(struct end *end, size_t offset, uint32_t length) {
    struct ibv_sge sge = sge_at(end, offset, length);
    post_recv_request(end, (struct ibv_recv_wr){.wr_id = offset, .sg_list = &sge, .num_sge = 1});
}

int poll_once(struct end *end, struct ibv_wc *completion) {
    return end->cq->context->poll_cq(end->cq, 1, completion);
}

struct ibv_wc next_completion(struct end *end) {
    struct ibv_wc completion;
    for (double deadline = now_ms() + 10000; !poll_once(end, &completion);) {
        CHECK(now_ms() < deadline);
    }
    return completion;
}

bool stays_quiet(struct end *end) {
    struct ibv_wc completion;
    for (int i = 0; i < 3; i++, sleep_ms(1)) {
        if (poll_once(end, &completion)) {
            return false;
        }
    }
    return true;
}

bool delivers(struct end *from, struct end *to, uint32_t length) {
    static unsigned seed;
    fill(from->buffer, length, ++seed);
    post_recv(to, 0, length);
    post_send(from, 0, length);
    struct ibv_wc sent = next_completion(from), received;
    CHECK(sent.status == IBV_WC_SUCCESS && sent.opcode == IBV_WC_SEND);
    return poll_once(to, &received) && received.status == IBV_WC_SUCCESS && received.byte_len == length &&
           memcmp(from->buffer, to->buffer, length) == 0;
}

void set_fault(const char *path, const char *line) {
    if (line) {
        write_text(path, line);
    } else {
        CHECK_EQUAL(unlink(path), 0);
    }
    sleep_ms(NOTICE_MS);
}

void set_cable(const char *state) {
    set_fault("fabric/cable-a", state);
}

uint64_t counter(const char *mac, enum counter which) {
    char path[PATH_BYTES];
    uint64_t values[LOST + 1];
    snprintf(path, sizeof path, "%s/counters-rdma_en2", mac);
    FILE *file = fopen(path, "rb");
    CHECK(file && fread(values, sizeof values, 1, file) == 1);
    fclose(file);
    return values[which];
}
