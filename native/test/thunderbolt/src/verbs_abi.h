// The verbs ABI of Apple's librdma, as far as the simulator serves it. Fields it never touches are padding.
#pragma once

#include "base.h"

enum {
    DARWIN_ENOMEM = 12,
    DARWIN_EFAULT = 14,
    DARWIN_EBUSY = 16,
    DARWIN_EINVAL = 22,
    DARWIN_ETIMEDOUT = 60,
    DARWIN_ENODATA = 96,
    DARWIN_EOPNOTSUPP = 102,
};

enum { IBV_TRANSPORT_THUNDERBOLT = 100, IBV_LINK_LAYER_THUNDERBOLT = 100 };
enum { IBV_PORT_DOWN = 1, IBV_PORT_ACTIVE = 4 };
enum { IBV_MTU_256 = 1, IBV_MTU_4096 = 5 };
enum { IBV_ACCESS_LOCAL_WRITE = 1 };
enum { IBV_QPT_RC = 2, IBV_QPT_UC = 3 };
enum { IBV_QPS_RESET = 0, IBV_QPS_INIT = 1, IBV_QPS_RTR = 2, IBV_QPS_RTS = 3, IBV_QPS_ERR = 6 };
enum { IBV_QP_STATE = 1, INIT_MASK = 0x39, RTR_MASK = 0x101181, RTS_MASK = 0x10001 };
enum { IBV_WR_RDMA_WRITE = 0, IBV_WR_SEND = 2 };
enum { IBV_SEND_SIGNALED = 2, IBV_SEND_INLINE = 8 };
enum { IBV_WC_SUCCESS = 0, IBV_WC_LOC_LEN_ERR = 1, IBV_WC_WR_FLUSH_ERR = 5 };
enum { IBV_WC_SEND = 0, IBV_WC_RECV = 128 };

union ibv_gid {
    uint8_t raw[16];
    uint64_t halves[2];
};

struct ibv_device {
    void *unused_ops[2];
    int node_type;
    int transport_type;
    char name[64];
    char unused_paths[64 + 256 + 256];
};

struct ibv_device_attr {
    char fw_ver[64];
    uint64_t node_guid, sys_image_guid, max_mr_size, page_size_cap;
    uint32_t vendor_id, vendor_part_id, hw_ver;
    int max_qp, max_qp_wr;
    unsigned device_cap_flags;
    int max_sge, max_sge_rd, max_cq, max_cqe, max_mr, max_pd;
    int unused_limits[20];
    uint16_t max_pkeys;
    uint8_t local_ca_ack_delay, phys_port_cnt;
};

struct ibv_port_attr {
    int state, max_mtu, active_mtu, gid_tbl_len;
    uint32_t port_cap_flags, max_msg_sz, bad_pkey_cntr, qkey_viol_cntr;
    uint16_t pkey_tbl_len, lid, sm_lid;
    uint8_t lmc, max_vl_num, sm_sl, subnet_timeout, init_type_reply;
    uint8_t active_width, active_speed, phys_state, link_layer, flags;
    uint16_t port_cap_flags2;
};

struct ibv_sge {
    uint64_t addr;
    uint32_t length, lkey;
};

struct ibv_recv_wr {
    uint64_t wr_id;
    struct ibv_recv_wr *next;
    struct ibv_sge *sg_list;
    int num_sge;
};

struct ibv_send_wr {
    uint64_t wr_id;
    struct ibv_send_wr *next;
    struct ibv_sge *sg_list;
    int num_sge, opcode;
    unsigned send_flags;
    uint32_t imm_data;
    uint64_t remote_addr;
    uint32_t rkey;
    uint8_t unused_unions[76];
};

struct ibv_wc {
    uint64_t wr_id;
    int status, opcode;
    uint32_t vendor_err, byte_len, imm_data, qp_num, src_qp;
    unsigned wc_flags;
    uint16_t pkey_index, slid;
    uint8_t sl, dlid_path_bits;
};

struct ibv_cq;
struct ibv_qp;

struct ibv_context {
    struct ibv_device *device;
    void *unused_ops_a[11];
    int (*poll_cq)(struct ibv_cq *cq, int capacity, struct ibv_wc *completions);
    void *unused_ops_b[13];
    int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **bad);
    int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *first, struct ibv_recv_wr **bad);
    void *unused_tail[16];
};

struct ibv_pd {
    struct ibv_context *context;
    uint32_t handle;
};

struct ibv_mr {
    struct ibv_context *context;
    struct ibv_pd *pd;
    void *addr;
    size_t length;
    uint32_t handle, lkey, rkey;
};

struct ibv_cq {
    struct ibv_context *context;
    void *channel, *cq_context;
    uint32_t handle;
    int cqe;
};

struct ibv_qp {
    struct ibv_context *context;
    void *qp_context;
    struct ibv_pd *pd;
    struct ibv_cq *send_cq, *recv_cq;
    void *srq;
    uint32_t handle, qp_num;
    int state, qp_type;
};

struct ibv_qp_cap {
    uint32_t max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data;
};

struct ibv_qp_init_attr {
    void *qp_context;
    struct ibv_cq *send_cq, *recv_cq;
    void *srq;
    struct ibv_qp_cap cap;
    int qp_type, sq_sig_all;
};

struct ibv_global_route {
    union ibv_gid dgid;
    uint32_t flow_label;
    uint8_t sgid_index, hop_limit, traffic_class;
};

struct ibv_ah_attr {
    struct ibv_global_route grh;
    uint16_t dlid;
    uint8_t sl, src_path_bits, static_rate, is_global, port_num;
};

struct ibv_qp_attr {
    int qp_state, cur_qp_state, path_mtu, path_mig_state;
    uint32_t qkey, rq_psn, sq_psn, dest_qp_num;
    unsigned qp_access_flags;
    struct ibv_qp_cap cap;
    struct ibv_ah_attr ah_attr, alt_ah_attr;
    uint16_t pkey_index, alt_pkey_index;
    uint8_t unused_rc_fields[5];
    uint8_t port_num;
    uint8_t unused_tail[14];
};

#define ASSERT_SIZE(type, bytes) _Static_assert(sizeof(struct type) == bytes, "size of " #type)
#define ASSERT_OFFSET(type, field, bytes) _Static_assert(offsetof(struct type, field) == bytes, #type "." #field)

ASSERT_SIZE(ibv_sge, 16);
ASSERT_SIZE(ibv_recv_wr, 32);
ASSERT_SIZE(ibv_send_wr, 128);
ASSERT_SIZE(ibv_wc, 48);
ASSERT_SIZE(ibv_qp_init_attr, 64);
ASSERT_SIZE(ibv_ah_attr, 32);
ASSERT_SIZE(ibv_qp_attr, 144);
ASSERT_SIZE(ibv_port_attr, 52);
ASSERT_SIZE(ibv_device_attr, 232);
ASSERT_OFFSET(ibv_context, poll_cq, 96);
ASSERT_OFFSET(ibv_context, post_send, 208);
ASSERT_OFFSET(ibv_context, post_recv, 216);
ASSERT_OFFSET(ibv_mr, lkey, 36);
ASSERT_OFFSET(ibv_mr, rkey, 40);
ASSERT_OFFSET(ibv_qp, context, 0);
ASSERT_OFFSET(ibv_qp, qp_num, 52);
ASSERT_OFFSET(ibv_cq, context, 0);
ASSERT_OFFSET(ibv_port_attr, link_layer, 46);
ASSERT_OFFSET(ibv_device_attr, max_mr, 136);
ASSERT_OFFSET(ibv_device_attr, phys_port_cnt, 227);
ASSERT_OFFSET(ibv_qp_attr, port_num, 129);
ASSERT_OFFSET(ibv_send_wr, rkey, 48);

struct ibv_device **ibv_get_device_list(int *count);
void ibv_free_device_list(struct ibv_device **list);
const char *ibv_get_device_name(struct ibv_device *device);
struct ibv_context *ibv_open_device(struct ibv_device *device);
int ibv_close_device(struct ibv_context *context);
int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr);
int ibv_query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr);
int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid);
struct ibv_pd *ibv_alloc_pd(struct ibv_context *context);
int ibv_dealloc_pd(struct ibv_pd *pd);
struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access);
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access);
int ibv_dereg_mr(struct ibv_mr *mr);
struct ibv_cq *ibv_create_cq(struct ibv_context *context, int capacity, void *cq_context, void *channel, int vector);
int ibv_destroy_cq(struct ibv_cq *cq);
struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
int ibv_destroy_qp(struct ibv_qp *qp);
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init);
