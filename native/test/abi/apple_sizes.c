// The sizes and offsets that others have measured with Apple's SDK. Compiling this file is the test.
#include "../../verbs_abi.h"

#define SIZE(type, bytes) _Static_assert(sizeof(struct type) == bytes, "size of " #type)
#define OFFSET(type, field, bytes) _Static_assert(offsetof(struct type, field) == bytes, #type "." #field)

SIZE(bm_sge, 16);
SIZE(bm_recv_wr, 32);
SIZE(bm_send_wr, 128);
SIZE(bm_wc, 48);
SIZE(bm_qp_init_attr, 64);
SIZE(bm_ah_attr, 32);
SIZE(bm_qp_attr, 144);

OFFSET(bm_mr, lkey, 36);
OFFSET(bm_mr, rkey, 40);
OFFSET(bm_qp, qp_num, 52);
OFFSET(bm_qp, context, 0);
OFFSET(bm_cq, context, 0);
OFFSET(bm_context, poll_cq, 96);
OFFSET(bm_context, post_send, 208);
OFFSET(bm_context, post_recv, 216);

// Apple's ibv_port_attr has 52 bytes: ours must hold them, and read nothing beyond.
_Static_assert(sizeof(struct bm_port_attr) >= 52 && offsetof(struct bm_port_attr, rest) <= 52, "bm_port_attr");

_Static_assert((BM_QP_STATE | BM_QP_PKEY_INDEX | BM_QP_PORT | BM_QP_ACCESS_FLAGS) == 0x39, "the mask for INIT");
_Static_assert((BM_QP_STATE | BM_QP_AV | BM_QP_PATH_MTU | BM_QP_RQ_PSN | BM_QP_DEST_QPN) == 0x101181, "for RTR");
_Static_assert((BM_QP_STATE | BM_QP_SQ_PSN) == 0x10001, "the mask for RTS");
