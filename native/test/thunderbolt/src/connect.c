// ibv_modify_qp: the one sequence that is known to work, RESET to INIT to RTR to RTS, and ERR to clear posted work.
#include "call.h"
#include "data_path.h"
#include "faults.h"
#include "host.h"
#include "report.h"
#include "words.h"

static void check_move(const struct qp *qp, const char *name, int from, int mask, int working_mask) {
    if (qp->verbs.state != from) {
        violation("qp_order", "a move to %s from state %d", name, qp->verbs.state);
    }
    if (mask != working_mask) {
        violation("qp_mask", "the mask for %s is %#x, not %#x", name, working_mask, mask);
    }
}

static void move_to_init(struct qp *qp, const struct ibv_qp_attr *attr, int mask) {
    check_move(qp, "INIT", IBV_QPS_RESET, mask, INIT_MASK);
    if (attr->port_num != 1 || attr->pkey_index != 0) {
        violation("qp_attributes", "INIT needs port 1 and pkey index 0, not %d and %d", attr->port_num,
                  attr->pkey_index);
    }
    qp->attr.port_num = attr->port_num;
    qp->attr.qp_access_flags = attr->qp_access_flags;
}

static int injected_rtr_error(const struct port *port) {
    FOR_EACH_FAULT(fault, port, FAULT_RTR_ERROR) {
        if (!fault->times || count_occasion(fault) <= fault->times) {
            return (int)fault->code;
        }
    }
    return 0;
}

static int gid_error(const struct port *port, const struct ibv_ah_attr *path) {
    if (!path->is_global || path->grh.sgid_index >= GID_TABLE_LENGTH) {
        return DARWIN_EINVAL;
    }
    const union ibv_gid *own = &port->gids[path->grh.sgid_index];
    if (!own->halves[0] && !own->halves[1]) {
        return DARWIN_ENODATA;
    }
    return is_ipv4_mapped(own) && is_ipv4_mapped(&path->grh.dgid) ? 0 : DARWIN_EINVAL;
}

static bool is_across_cable(const struct port *port, const struct inbox_address *peer, const struct ibv_ah_attr *path) {
    return peer->port_identity != port->identity && same_text(peer->cable, port->cable) && peer->lid == path->dlid &&
           memcmp(&peer->gid, &path->grh.dgid, sizeof peer->gid) == 0;
}

static int find_peer(struct qp *qp, const struct ibv_qp_attr *attr) {
    if (qp->port->plugged && open_inbox(&qp->peer, attr->dest_qp_num) &&
        is_across_cable(qp->port, &qp->peer.memory->address, &attr->ah_attr)) {
        return 0;
    }
    close_inbox(&qp->peer);
    return DARWIN_ETIMEDOUT;
}

static void join_peer(struct qp *qp, const struct ibv_qp_attr *attr) {
    qp->attr.path_mtu = attr->path_mtu;
    qp->attr.rq_psn = attr->rq_psn;
    qp->attr.dest_qp_num = attr->dest_qp_num;
    qp->attr.ah_attr = attr->ah_attr;
    qp->cable_changes = qp->port->cable_changes;
    qp->port->qp_was_connected = true;
    FOR_EACH_FAULT(fault, qp->port, FAULT_DROP) {
        if (fault->qps && count_occasion(fault) <= fault->qps) {
            qp->drops = true;
            qp->drops_above = fault->above;
        }
    }
    qp->inbox.memory->last_traffic_ns = monotonic_ns();
    qp->inbox.memory->expected_psn = attr->rq_psn;
    qp->inbox.memory->peer_qpn = attr->dest_qp_num;
    publish_faults(qp);
}

static int move_to_rtr(struct qp *qp, const struct ibv_qp_attr *attr, int mask) {
    if (qp->tried_rtr) {
        violation("rtr_retry", "QP %u has tried RTR before", qp->verbs.qp_num);
    }
    qp->tried_rtr = true;
    check_move(qp, "RTR", IBV_QPS_INIT, mask, RTR_MASK);
    const struct ibv_ah_attr *path = &attr->ah_attr;
    if (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096 || path->port_num != 1 ||
        (path->is_global && path->grh.hop_limit != 1)) {
        violation("qp_attributes", "RTR needs an MTU, port 1 and hop limit 1, not %d, %d and %d", attr->path_mtu,
                  path->port_num, path->grh.hop_limit);
    }
    int error = injected_rtr_error(qp->port);
    if (!error) {
        error = gid_error(qp->port, path);
    }
    if (!error) {
        error = find_peer(qp, attr);
    }
    if (!error) {
        join_peer(qp, attr);
    }
    record_event("rtr", qp->port->device.name, "result=%d qpn=%u peer_qpn=%u", error, qp->verbs.qp_num,
                 attr->dest_qp_num);
    return error;
}

static void flush(struct qp *qp, struct work_queue *queue) {
    while (queue->finished < queue->posted) {
        complete_oldest(qp, queue, IBV_WC_WR_FLUSH_ERR, 0);
    }
}

static void move_to_err(struct qp *qp) {
    if (!qp->sends.used_frames && !qp->receives.used_frames) {
        violation("err_or_reset", "QP %u was moved to ERR with no work posted", qp->verbs.qp_num);
    }
    record_event("err", qp->port->device.name, "qpn=%u", qp->verbs.qp_num);
    flush(qp, &qp->sends);
    flush(qp, &qp->receives);
}

int ibv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask) {
    struct qp *qp = begin_call(__func__, attr->qp_state == IBV_QPS_ERR ? CLEARING_CALL : CONTROL_CALL, &qps, handle);
    if (!(mask & IBV_QP_STATE)) {
        violation("qp_mask", "the mask %#x names no state", mask);
    }
    int error = 0;
    switch (attr->qp_state) {
    case IBV_QPS_INIT:
        move_to_init(qp, attr, mask);
        break;
    case IBV_QPS_RTR:
        error = move_to_rtr(qp, attr, mask);
        break;
    case IBV_QPS_RTS:
        check_move(qp, "RTS", IBV_QPS_RTR, mask, RTS_MASK);
        qp->attr.sq_psn = attr->sq_psn;
        break;
    case IBV_QPS_ERR:
        move_to_err(qp);
        break;
    case IBV_QPS_RESET:
        violation("err_or_reset", "QP %u was moved to RESET", handle->qp_num);
    default:
        violation("qp_order", "a move to state %d", attr->qp_state);
    }
    if (error) {
        return fail(qp->port, error);
    }
    handle->state = attr->qp_state;
    return 0;
}
