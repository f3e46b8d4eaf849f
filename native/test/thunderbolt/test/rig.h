// Two simulated Macs, "left" and "right", driven as a user of the library would: by dlopen, dlsym and text files.
#pragma once

#include "harness.h"

#include "../src/verbs_abi.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define FOR_EACH_VERB(X)                                                                                      \
    X(get_device_list) X(free_device_list) X(get_device_name) X(open_device) X(close_device) X(query_device) \
    X(query_port) X(query_gid) X(alloc_pd) X(dealloc_pd) X(reg_mr) X(reg_dmabuf_mr) X(dereg_mr) X(create_cq) \
    X(destroy_cq) X(create_qp) X(destroy_qp) X(modify_qp) X(query_qp)

enum { KIB = 1024, MIB = 1024 * KIB, BUFFER_BYTES = 32 * MIB, ALL_ACCESS = 7, PSN = 7 };

// What one end tells the other before RTR.
struct address {
    union ibv_gid gid;
    uint16_t lid;
    uint32_t qpn;
};

// One open port of one Mac.
struct end {
#define DECLARE_VERB(name) __typeof__(ibv_##name) *name;
    FOR_EACH_VERB(DECLARE_VERB)
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_mr *mr;
    struct ibv_qp *qp;
    uint8_t *buffer;
    uint8_t gid_index;
};

enum counter { MESSAGES_SENT, BYTES_SENT, LARGEST_SENT, MESSAGES_RECEIVED, BYTES_RECEIVED, LARGEST_RECEIVED, LOST };

extern struct end left, right;

void make_mac(const char *mac, const char *lines);
void make_macs(const char *options); // both, joined by cable a
void load_library(struct end *end, const char *mac);
void open_port(struct end *end, int index);
void open_end(struct end *end, const char *mac, int index); // up to a QP in INIT
void open_both(const char *options);
void connect_both(const char *options);

struct ibv_qp_init_attr qp_request(const struct end *end, uint32_t depth);
void add_qp(struct end *end); // a fresh QP, in INIT
struct address address_of(struct end *end);
struct ibv_qp_attr rtr_request(const struct end *end, struct address peer);
int try_rtr(struct end *end, struct address peer);
int move_to(struct end *end, int state, int mask);
void connect_to(struct end *end, struct address peer);
void join(struct end *one, struct end *other);
void reconnect_both(void); // on fresh QPs

// Aligned to 16 KiB and within one 4 GiB.
uint8_t *map_buffer(size_t bytes);
void fill(uint8_t *bytes, size_t length, unsigned seed);

// Requests carry their offset as their id.
struct ibv_sge sge_at(const struct end *end, size_t offset, uint32_t length);
struct ibv_send_wr send_request(struct ibv_sge *sge);
void post_send_request(struct end *end, struct ibv_send_wr request);
void post_recv_request(struct end *end, struct ibv_recv_wr request);
void post_send(struct end *end, size_t offset, uint32_t length);
void post_recv(struct end *end, size_t offset, uint32_t length);
int poll_once(struct end *end, struct ibv_wc *completion);
struct ibv_wc next_completion(struct end *end);
bool stays_quiet(struct end *end);

// Sends one message, which must complete at the sender, and says whether it arrived intact.
bool delivers(struct end *from, struct end *to, uint32_t length);

// These wait until the data path must have noticed. NULL switches the fault off.
void set_fault(const char *path, const char *line);
void set_cable(const char *state);
uint64_t counter(const char *mac, enum counter which);
