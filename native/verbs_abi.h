/* The parts of the verbs ABI that the shim touches. Apple's library and rdma-core agree on all of them.
 * Structs that a library allocates are declared only as far as the last field that is read. */
#ifndef BOLTMEM_VERBS_ABI_H
#define BOLTMEM_VERBS_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { BM_QPT_RC = 2, BM_QPT_UC = 3 };
enum { BM_QPS_INIT = 1, BM_QPS_RTR = 2, BM_QPS_RTS = 3, BM_QPS_ERR = 6 };
enum { BM_WR_SEND = 2, BM_SEND_SIGNALED = 2 };
enum {
    BM_QP_STATE = 1 << 0,
    BM_QP_ACCESS_FLAGS = 1 << 3,
    BM_QP_PKEY_INDEX = 1 << 4,
    BM_QP_PORT = 1 << 5,
    BM_QP_AV = 1 << 7,
    BM_QP_PATH_MTU = 1 << 8,
    BM_QP_TIMEOUT = 1 << 9,
    BM_QP_RETRY_CNT = 1 << 10,
    BM_QP_RNR_RETRY = 1 << 11,
    BM_QP_RQ_PSN = 1 << 12,
    BM_QP_MAX_QP_RD_ATOMIC = 1 << 13,
    BM_QP_MIN_RNR_TIMER = 1 << 15,
    BM_QP_SQ_PSN = 1 << 16,
    BM_QP_MAX_DEST_RD_ATOMIC = 1 << 17,
    BM_QP_CAP = 1 << 19,
    BM_QP_DEST_QPN = 1 << 20,
};

struct bm_device_attr {
    char fw_ver[64];
    uint64_t node_guid, sys_image_guid, max_mr_size, page_size_cap;
    uint32_t vendor_id, vendor_part_id, hw_ver;
    int max_qp, max_qp_wr;
    unsigned device_cap_flags;
    int max_sge, max_sge_rd, max_cq, max_cqe, max_mr;
    char rest[372]; /* more than any library writes */
};

struct bm_port_attr {
    int state, max_mtu, active_mtu, gid_tbl_len;
    uint32_t port_cap_flags, max_msg_sz, bad_pkey_cntr, qkey_viol_cntr;
    uint16_t pkey_tbl_len, lid, sm_lid;
    uint8_t lmc, max_vl_num, sm_sl, subnet_timeout, init_type_reply, active_width, active_speed, phys_state, link_layer;
    char rest[81]; /* Apple's struct has 52 bytes, rdma-core's 56 */
};

struct bm_sge {
    uint64_t addr;
    uint32_t length, lkey;
};

struct bm_recv_wr {
    uint64_t wr_id;
    struct bm_recv_wr *next;
    struct bm_sge *sg_list;
    int num_sge;
};

struct bm_send_wr {
    uint64_t wr_id;
    struct bm_send_wr *next;
    struct bm_sge *sg_list;
    int num_sge, opcode;
    unsigned send_flags;
    char rest[92];
};

struct bm_wc {
    uint64_t wr_id;
    int status, opcode;
    uint32_t vendor_err, byte_len;
    char rest[24];
};

struct bm_cq;
struct bm_qp;

/* Posting and polling are inline in verbs.h, so they are reached through these pointers. */
struct bm_context {
    char before_poll_cq[96];
    int (*poll_cq)(struct bm_cq *, int, struct bm_wc *);
    char before_post_send[104];
    int (*post_send)(struct bm_qp *, struct bm_send_wr *, struct bm_send_wr **);
    int (*post_recv)(struct bm_qp *, struct bm_recv_wr *, struct bm_recv_wr **);
};

struct bm_cq {
    struct bm_context *context;
};

struct bm_qp {
    struct bm_context *context;
    void *qp_context, *pd, *send_cq, *recv_cq, *srq;
    uint32_t handle, qp_num;
};

struct bm_mr {
    void *context, *pd, *addr;
    size_t length;
    uint32_t handle, lkey, rkey;
};

struct bm_qp_cap {
    uint32_t max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data;
};

struct bm_qp_init_attr {
    void *qp_context;
    struct bm_cq *send_cq, *recv_cq;
    void *srq;
    struct bm_qp_cap cap;
    int qp_type, sq_sig_all;
};

struct bm_global_route {
    _Alignas(8) uint8_t dgid[16];
    uint32_t flow_label;
    uint8_t sgid_index, hop_limit, traffic_class;
};

struct bm_ah_attr {
    struct bm_global_route grh;
    uint16_t dlid;
    uint8_t sl, src_path_bits, static_rate, is_global, port_num;
};

struct bm_qp_attr {
    int qp_state, cur_qp_state, path_mtu, path_mig_state;
    uint32_t qkey, rq_psn, sq_psn, dest_qp_num;
    unsigned qp_access_flags;
    struct bm_qp_cap cap;
    struct bm_ah_attr ah_attr, alt_ah_attr;
    uint16_t pkey_index, alt_pkey_index;
    uint8_t en_sqd_async_notify, sq_draining, max_rd_atomic, max_dest_rd_atomic, min_rnr_timer, port_num, timeout,
        retry_cnt, rnr_retry, alt_port_num, alt_timeout;
    uint32_t rate_limit;
};

#endif
