// Compares the shim's verbs structs and constants with rdma-core's header. Compiling this file is the test.
#define _GNU_SOURCE
#include "../../verbs_abi.h"

#include <infiniband/verbs.h>

#define SAME_SIZE(type) _Static_assert(sizeof(struct bm_##type) == sizeof(struct ibv_##type), "size of " #type)
#define ROOM_FOR(type) _Static_assert(sizeof(struct bm_##type) >= sizeof(struct ibv_##type), "room for " #type)
#define FIELD(type, field)                                                                         \
    _Static_assert(offsetof(struct bm_##type, field) == offsetof(struct ibv_##type, field) &&      \
                       sizeof(((struct bm_##type *)0)->field) == sizeof(((struct ibv_##type *)0)->field), \
                   #type "." #field)
#define OPERATION(name) \
    _Static_assert(offsetof(struct bm_context, name) == offsetof(struct ibv_context, ops.name), #name)
#define CONSTANT(name) _Static_assert((int)BM_##name == (int)IBV_##name, #name)

SAME_SIZE(sge); SAME_SIZE(recv_wr); SAME_SIZE(send_wr); SAME_SIZE(wc); SAME_SIZE(qp_cap); SAME_SIZE(qp_init_attr);
SAME_SIZE(global_route); SAME_SIZE(ah_attr); SAME_SIZE(qp_attr);
ROOM_FOR(device_attr); ROOM_FOR(port_attr);

FIELD(device_attr, max_mr_size); FIELD(device_attr, max_qp); FIELD(device_attr, max_qp_wr); FIELD(device_attr, max_sge);
FIELD(device_attr, max_cq); FIELD(device_attr, max_cqe); FIELD(device_attr, max_mr);
FIELD(port_attr, state); FIELD(port_attr, max_mtu); FIELD(port_attr, active_mtu); FIELD(port_attr, gid_tbl_len);
FIELD(port_attr, max_msg_sz); FIELD(port_attr, lid); FIELD(port_attr, phys_state); FIELD(port_attr, link_layer);
FIELD(sge, addr); FIELD(sge, length); FIELD(sge, lkey);
FIELD(recv_wr, wr_id); FIELD(recv_wr, next); FIELD(recv_wr, sg_list); FIELD(recv_wr, num_sge);
FIELD(send_wr, wr_id); FIELD(send_wr, next); FIELD(send_wr, sg_list); FIELD(send_wr, num_sge); FIELD(send_wr, opcode);
FIELD(send_wr, send_flags);
FIELD(wc, wr_id); FIELD(wc, status); FIELD(wc, opcode); FIELD(wc, vendor_err); FIELD(wc, byte_len);
FIELD(cq, context);
FIELD(qp, context); FIELD(qp, pd); FIELD(qp, send_cq); FIELD(qp, recv_cq); FIELD(qp, qp_num);
FIELD(mr, context); FIELD(mr, pd); FIELD(mr, addr); FIELD(mr, length); FIELD(mr, lkey); FIELD(mr, rkey);
FIELD(qp_cap, max_send_wr); FIELD(qp_cap, max_recv_wr); FIELD(qp_cap, max_send_sge); FIELD(qp_cap, max_recv_sge);
FIELD(qp_cap, max_inline_data);
FIELD(qp_init_attr, qp_context); FIELD(qp_init_attr, send_cq); FIELD(qp_init_attr, recv_cq); FIELD(qp_init_attr, srq);
FIELD(qp_init_attr, cap); FIELD(qp_init_attr, qp_type); FIELD(qp_init_attr, sq_sig_all);
FIELD(global_route, dgid); FIELD(global_route, flow_label); FIELD(global_route, sgid_index);
FIELD(global_route, hop_limit); FIELD(global_route, traffic_class);
FIELD(ah_attr, grh); FIELD(ah_attr, dlid); FIELD(ah_attr, sl); FIELD(ah_attr, src_path_bits);
FIELD(ah_attr, static_rate); FIELD(ah_attr, is_global); FIELD(ah_attr, port_num);
FIELD(qp_attr, qp_state); FIELD(qp_attr, path_mtu); FIELD(qp_attr, rq_psn); FIELD(qp_attr, sq_psn);
FIELD(qp_attr, dest_qp_num); FIELD(qp_attr, qp_access_flags); FIELD(qp_attr, cap); FIELD(qp_attr, ah_attr);
FIELD(qp_attr, pkey_index); FIELD(qp_attr, max_rd_atomic); FIELD(qp_attr, max_dest_rd_atomic);
FIELD(qp_attr, min_rnr_timer); FIELD(qp_attr, port_num); FIELD(qp_attr, timeout); FIELD(qp_attr, retry_cnt);
FIELD(qp_attr, rnr_retry);

OPERATION(poll_cq); OPERATION(post_send); OPERATION(post_recv);

CONSTANT(QPT_RC); CONSTANT(QPT_UC); CONSTANT(QPS_INIT); CONSTANT(QPS_RTR); CONSTANT(QPS_RTS); CONSTANT(QPS_ERR);
CONSTANT(WR_SEND);
CONSTANT(SEND_SIGNALED); CONSTANT(QP_STATE); CONSTANT(QP_ACCESS_FLAGS); CONSTANT(QP_PKEY_INDEX); CONSTANT(QP_PORT);
CONSTANT(QP_AV); CONSTANT(QP_PATH_MTU); CONSTANT(QP_TIMEOUT); CONSTANT(QP_RETRY_CNT); CONSTANT(QP_RNR_RETRY);
CONSTANT(QP_RQ_PSN); CONSTANT(QP_MAX_QP_RD_ATOMIC); CONSTANT(QP_MIN_RNR_TIMER); CONSTANT(QP_SQ_PSN);
CONSTANT(QP_MAX_DEST_RD_ATOMIC); CONSTANT(QP_CAP); CONSTANT(QP_DEST_QPN);

// Numbers that the Java side and probe.c spell out.
_Static_assert(IBV_PORT_ACTIVE == 4 && IBV_MTU_256 == 1 && IBV_MTU_4096 == 5 && IBV_WC_SUCCESS == 0, "states");
_Static_assert(IBV_ACCESS_LOCAL_WRITE == 1 && IBV_ACCESS_REMOTE_WRITE == 2 && IBV_ACCESS_REMOTE_READ == 4, "access");
_Static_assert(_Generic(&ibv_reg_dmabuf_mr,
                        struct ibv_mr *(*)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int): 1, default: 0),
               "the prototype of ibv_reg_dmabuf_mr");
