// Creating, querying and destroying queue pairs.
#include "call.h"
#include "data_path.h"
#include "report.h"

// Less than was asked for wherever possible, to catch a caller that trusts its own request.
static uint32_t grant_for(const struct port *port, uint32_t request) {
    if (request > MAX_FRAMES) {
        violation("depth", "a depth of %u frames was asked for; the most is %d", request, MAX_FRAMES);
    }
    if (port->options.forced_depth) {
        return port->options.forced_depth;
    }
    return request < 4 ? request + 1 : request - request / 4;
}

static void attach_queue(struct work_queue *queue, struct cq *cq, uint32_t granted_frames) {
    queue->cq = cq;
    queue->granted_frames = granted_frames;
    cq->user_count++;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *handle, struct ibv_qp_init_attr *init) {
    struct pd *pd = begin_call(__func__, CONTROL_CALL, &pds, handle);
    struct port *port = pd->context->port;
    struct cq *send_cq = live_object(&cqs, init->send_cq), *recv_cq = live_object(&cqs, init->recv_cq);
    if (init->qp_type != IBV_QPT_UC) {
        violation("uc_only", "a QP of type %d was asked for", init->qp_type);
    }
    if (init->cap.max_send_sge > 1 || init->cap.max_recv_sge > 1) {
        violation("one_sge", "a QP with %u and %u SGEs was asked for", init->cap.max_send_sge, init->cap.max_recv_sge);
    }
    if (init->srq || send_cq->context != pd->context || recv_cq->context != pd->context) {
        return fail_with_null(DARWIN_EINVAL);
    }
    struct qp *qp = create_object(&qps, sizeof *qp);
    if (!create_inbox(&qp->inbox, port)) {
        violation("max_qp", "%s already has %u QPs", port->device.name, port->options.max_qp);
    }
    qp->verbs = (struct ibv_qp){.context = handle->context, .qp_context = init->qp_context, .pd = handle,
                                .send_cq = init->send_cq, .recv_cq = init->recv_cq, .qp_num = qp->inbox.qpn,
                                .state = IBV_QPS_RESET, .qp_type = IBV_QPT_UC};
    qp->pd = pd;
    qp->port = port;
    attach_queue(&qp->sends, send_cq, grant_for(port, init->cap.max_send_wr));
    attach_queue(&qp->receives, recv_cq, grant_for(port, init->cap.max_recv_wr));
    // The caller's struct is left alone: only ibv_query_qp is known to tell the grant.
    qp->init = *init;
    qp->init.cap = qp->attr.cap = (struct ibv_qp_cap){qp->sends.granted_frames, qp->receives.granted_frames, 1, 1, 0};
    pd->user_count++;
    record_event("create_qp", port->device.name, "qpn=%u send_depth=%u recv_depth=%u", qp->verbs.qp_num,
                 qp->sends.granted_frames, qp->receives.granted_frames);
    return &qp->verbs;
}

int ibv_query_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init) {
    (void)mask;
    const struct qp *qp = begin_call(__func__, CONTROL_CALL, &qps, handle);
    if (!attr || !init) {
        return fail(qp->port, DARWIN_EINVAL);
    }
    *attr = qp->attr;
    attr->qp_state = attr->cur_qp_state = handle->state;
    *init = qp->init;
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *handle) {
    struct qp *qp = begin_call(__func__, CLEARING_CALL, &qps, handle);
    record_event("destroy_qp", qp->port->device.name, "qpn=%u", handle->qp_num);
    abandon_queue(&qp->sends);
    abandon_queue(&qp->receives);
    close_inbox(&qp->peer);
    destroy_inbox(&qp->inbox);
    qp->pd->user_count--;
    destroy_object(&qps, qp);
    return 0;
}
