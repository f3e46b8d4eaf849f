/* Completion queues and queue pairs. Nothing here moves a queue pair to RESET, which can panic macOS. */
#include "shim.h"
#include "verbs.h"

#include <string.h>

#define MOST_COMPLETIONS 64

/* Seven, the top value, can mean "retry for ever". */
#define RETRY_COUNT 6

BM_EXPORT int64_t bm_verbs_create_cq(int64_t context, int entries) {
    errno = 0;
    return bm_verbs_handle(bm_verbs.create_cq(bm_pointer(context), entries, NULL, NULL, 0));
}

BM_EXPORT int bm_verbs_destroy_cq(int64_t cq) {
    errno = 0;
    return bm_verbs_status(bm_verbs.destroy_cq(bm_pointer(cq)));
}

BM_EXPORT int64_t bm_verbs_create_qp(int64_t pd, int64_t cq, int reliable, int depth) {
    struct bm_qp_init_attr wanted = {
        .send_cq = bm_pointer(cq),
        .recv_cq = bm_pointer(cq),
        .cap = {.max_send_wr = (uint32_t)depth, .max_recv_wr = (uint32_t)depth, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = reliable ? BM_QPT_RC : BM_QPT_UC,
    };
    errno = 0;
    return bm_verbs_handle(bm_verbs.create_qp(bm_pointer(pd), &wanted));
}

BM_EXPORT int bm_verbs_destroy_qp(int64_t qp) {
    errno = 0;
    return bm_verbs_status(bm_verbs.destroy_qp(bm_pointer(qp)));
}

/* Writes the queue pair's number and the depths that were granted, which may differ from the request. */
BM_EXPORT int bm_verbs_query_qp(int64_t handle, int64_t *out) {
    struct bm_qp *qp = bm_pointer(handle);
    struct bm_qp_attr current = {0};
    struct bm_qp_init_attr initial = {0};
    errno = 0;
    int status = bm_verbs_status(bm_verbs.query_qp(qp, &current, BM_QP_CAP, &initial));
    const struct bm_qp_cap *granted = current.cap.max_send_wr != 0 ? &current.cap : &initial.cap;
    out[0] = qp->qp_num;
    out[1] = granted->max_send_wr;
    out[2] = granted->max_recv_wr;
    return status;
}

static int modify(int64_t qp, struct bm_qp_attr *change, int mask) {
    errno = 0;
    return bm_verbs_status(bm_verbs.modify_qp(bm_pointer(qp), change, BM_QP_STATE | mask));
}

BM_EXPORT int bm_verbs_to_init(int64_t qp, int access) {
    struct bm_qp_attr change = {
        .qp_state = BM_QPS_INIT, .port_num = BM_VERBS_PORT, .qp_access_flags = (unsigned)access};
    return modify(qp, &change, BM_QP_PKEY_INDEX | BM_QP_PORT | BM_QP_ACCESS_FLAGS);
}

BM_EXPORT int bm_verbs_to_rtr(int64_t qp, int reliable, int mtu, int own_gid_index, int hop_limit, const uint8_t *gid,
                              int lid, int qp_number, int psn) {
    struct bm_qp_attr change = {
        .qp_state = BM_QPS_RTR,
        .path_mtu = mtu,
        .rq_psn = (uint32_t)psn,
        .dest_qp_num = (uint32_t)qp_number,
        .ah_attr = {.grh = {.sgid_index = (uint8_t)own_gid_index, .hop_limit = (uint8_t)hop_limit},
                    .dlid = (uint16_t)lid,
                    .is_global = 1,
                    .port_num = BM_VERBS_PORT},
    };
    memcpy(change.ah_attr.grh.dgid, gid, sizeof change.ah_attr.grh.dgid);
    int mask = BM_QP_AV | BM_QP_PATH_MTU | BM_QP_RQ_PSN | BM_QP_DEST_QPN;
    if (reliable) {
        change.max_dest_rd_atomic = 16;
        change.min_rnr_timer = 12; /* 0.64 ms */
        mask |= BM_QP_MAX_DEST_RD_ATOMIC | BM_QP_MIN_RNR_TIMER;
    }
    return modify(qp, &change, mask);
}

BM_EXPORT int bm_verbs_to_rts(int64_t qp, int reliable, int psn) {
    struct bm_qp_attr change = {.qp_state = BM_QPS_RTS, .sq_psn = (uint32_t)psn};
    int mask = BM_QP_SQ_PSN;
    if (reliable) {
        change.timeout = 16; /* 0.27 s a try */
        change.retry_cnt = RETRY_COUNT;
        change.rnr_retry = RETRY_COUNT;
        change.max_rd_atomic = 1;
        mask |= BM_QP_TIMEOUT | BM_QP_RETRY_CNT | BM_QP_RNR_RETRY | BM_QP_MAX_QP_RD_ATOMIC;
    }
    return modify(qp, &change, mask);
}

BM_EXPORT int bm_verbs_to_err(int64_t qp) { return modify(qp, &(struct bm_qp_attr){.qp_state = BM_QPS_ERR}, 0); }

BM_EXPORT int bm_verbs_post_send(int64_t handle, int64_t id, int64_t address, int size, int lkey) {
    struct bm_qp *qp = bm_pointer(handle);
    struct bm_sge bytes = {.addr = (uint64_t)address, .length = (uint32_t)size, .lkey = (uint32_t)lkey};
    struct bm_send_wr request = {
        .wr_id = (uint64_t)id, .sg_list = &bytes, .num_sge = 1, .opcode = BM_WR_SEND, .send_flags = BM_SEND_SIGNALED};
    struct bm_send_wr *refused;
    errno = 0;
    return bm_verbs_status(qp->context->post_send(qp, &request, &refused));
}

BM_EXPORT int bm_verbs_post_receive(int64_t handle, int64_t id, int64_t address, int size, int lkey) {
    struct bm_qp *qp = bm_pointer(handle);
    struct bm_sge room = {.addr = (uint64_t)address, .length = (uint32_t)size, .lkey = (uint32_t)lkey};
    struct bm_recv_wr request = {.wr_id = (uint64_t)id, .sg_list = &room, .num_sge = 1};
    struct bm_recv_wr *refused;
    errno = 0;
    return bm_verbs_status(qp->context->post_recv(qp, &request, &refused));
}

struct completion {
    uint64_t id;
    int32_t status;
    uint32_t size;
};

/* Returns the number of completions written to out. */
BM_EXPORT int bm_verbs_poll(int64_t handle, int64_t out, int room) {
    struct bm_cq *cq = bm_pointer(handle);
    struct completion *completions = bm_pointer(out);
    struct bm_wc polled[MOST_COMPLETIONS];
    int count = cq->context->poll_cq(cq, room < MOST_COMPLETIONS ? room : MOST_COMPLETIONS, polled);
    for (int i = 0; i < count; i++) {
        completions[i] = (struct completion){polled[i].wr_id, polled[i].status, polled[i].byte_len};
    }
    return count;
}
