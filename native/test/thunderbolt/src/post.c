// Posting sends and receives: the rules for each, and the faults that pick out single messages.
#include "call.h"
#include "counters.h"
#include "data_path.h"
#include "faults.h"
#include "report.h"

#include <inttypes.h>

enum { PSN_BITS = 0xffffff };

static struct mr *mr_under(const struct qp *qp, const struct ibv_sge *sge) {
    for (size_t i = 0; i < mrs.count; i++) {
        struct mr *mr = mrs.objects[i];
        if (mr->verbs.lkey == sge->lkey && mr->pd == qp->pd) {
            uint64_t offset = sge->addr - (uintptr_t)mr->verbs.addr;
            if (offset > mr->verbs.length || sge->length > mr->verbs.length - offset) {
                violation("sge_outside_mr", "%u bytes at %#" PRIx64 " are not within %zu bytes at %p", sge->length,
                          sge->addr, mr->verbs.length, mr->verbs.addr);
            }
            return mr;
        }
    }
    violation("sge_outside_mr", "no MR in this PD has lkey %u", sge->lkey);
}

// The errno of an ordinary refusal, or 0.
static int judge_post(const struct qp *qp, const struct work_queue *queue, const struct ibv_sge *sge, int sge_count) {
    if (sge_count != 1) {
        violation("one_sge", "a request has %d SGEs", sge_count);
    }
    if (has_fault(qp->port, FAULT_LATE_MR) && mr_under(qp, sge)->late) {
        return DARWIN_EFAULT;
    }
    uint32_t usable = qp->port->options.usable_depth;
    return usable && queue->used_frames + frames_in(sge->length) > usable ? DARWIN_ENOMEM : 0;
}

static struct request *enqueue(struct qp *qp, struct work_queue *queue, uint64_t wr_id, const struct ibv_sge *sge) {
    if (sge->length == 0 || sge->length > MAX_MESSAGE_BYTES) {
        violation("message_size", "%u bytes is not from 1 to %d", sge->length, MAX_MESSAGE_BYTES);
    }
    struct mr *mr = mr_under(qp, sge);
    queue->used_frames += frames_in(sge->length);
    if (queue->used_frames > queue->granted_frames) {
        violation("depth", "%u frames of %s are outstanding; %u were granted", queue->used_frames,
                  queue == &qp->sends ? "sends" : "receives", queue->granted_frames);
    }
    mr->posted_count++;
    struct request *request = &queue->requests[queue->posted++ % QUEUE_SLOTS];
    *request = (struct request){
        .wr_id = wr_id, .mr = mr, .address = (uint8_t *)(uintptr_t)sge->addr, .length = sge->length};
    return request;
}

static void check_send_kind(const struct qp *qp, const struct ibv_send_wr *send) {
    if (send->opcode != IBV_WR_SEND || send->send_flags & IBV_SEND_INLINE) {
        violation("send_only", "opcode %d with flags %#x is not a plain SEND", send->opcode, send->send_flags);
    }
    if (!(send->send_flags & IBV_SEND_SIGNALED) && !qp->init.sq_sig_all) {
        violation("signalled_sends", "send %" PRIu64 " is not signalled", send->wr_id);
    }
    if (send->rkey) {
        violation("rkey_zero", "send %" PRIu64 " carries rkey %u", send->wr_id, send->rkey);
    }
}

// A sender cannot know that its peer has just gone, so each rule looks again before it blames the sender.
static void check_matching_receive(struct qp *qp, uint32_t bytes) {
    struct inbox_memory *peer = qp->peer.memory;
    uint64_t message = peer->messages_announced;
    if (message >= peer->receives_posted) {
        if (peer_is_reachable(qp, true)) {
            violation("send_before_receive", "QP %u has no receive posted for these %u bytes", qp->peer.qpn, bytes);
        }
        return;
    }
    uint32_t frames = peer->receive_frames[message % QUEUE_SLOTS];
    if (frames != frames_in(bytes) && !qp->lost_a_message && peer_is_reachable(qp, true)) {
        violation("frame_count", "a send of %u frames meets a receive of %u", frames_in(bytes), frames);
    }
    if ((peer->expected_psn ^ qp->attr.sq_psn) & PSN_BITS) {
        violation("qp_attributes", "sends start at PSN %u; the peer expects %u", qp->attr.sq_psn, peer->expected_psn);
    }
}

static bool is_chosen(const struct qp *qp, enum fault_kind kind, const char *event, uint32_t bytes) {
    bool chosen = false;
    FOR_EACH_FAULT(fault, qp->port, kind) {
        chosen |= bytes > fault->above && count_occasion(fault) == fault->nth;
    }
    if (chosen) {
        record_event(event, qp->port->device.name, "qpn=%u bytes=%u", qp->verbs.qp_num, bytes);
    }
    return chosen;
}

static bool is_dropped(const struct qp *qp, uint32_t bytes) {
    FOR_EACH_FAULT(fault, qp->port, FAULT_DROP) {
        if (!fault->qps && bytes > fault->above) {
            return true;
        }
    }
    return qp->drops && bytes > qp->drops_above;
}

static bool is_hollow(const struct qp *qp, uint32_t bytes) {
    const struct fault *hollow = next_fault(qp->port, FAULT_HOLLOW, NULL);
    return hollow && bytes > hollow->above;
}

// Tells the peer that a message is coming, unless a fault takes it.
static void announce(struct qp *qp, struct request *send) {
    send->lost = is_chosen(qp, FAULT_LOSE, "lose", send->length) || is_dropped(qp, send->length);
    if (send->lost) {
        qp->lost_a_message = true;
        qp->port->counters->messages_lost++;
        return;
    }
    send->corrupted = is_chosen(qp, FAULT_CORRUPT, "corrupt", send->length);
    send->hollow = is_hollow(qp, send->length);
    struct inbox_memory *peer = qp->peer.memory;
    peer->message_is_hollow[peer->messages_announced % QUEUE_SLOTS] = send->hollow;
    peer->message_bytes[peer->messages_announced % QUEUE_SLOTS] = send->length;
    peer->messages_announced++;
}

int post_send(struct ibv_qp *handle, struct ibv_send_wr *first, struct ibv_send_wr **bad) {
    struct qp *qp = begin_call("ibv_post_send", DATA_CALL, &qps, handle);
    if (handle->state != IBV_QPS_RTS) {
        violation("send_before_rts", "QP %u is in state %d", handle->qp_num, handle->state);
    }
    for (struct ibv_send_wr *send = first; send; send = send->next) {
        check_send_kind(qp, send);
        int error = judge_post(qp, &qp->sends, send->sg_list, send->num_sge);
        if (error) {
            *bad = send;
            return fail(qp->port, error);
        }
        struct request *request = enqueue(qp, &qp->sends, send->wr_id, send->sg_list);
        if (peer_is_reachable(qp, false)) {
            check_matching_receive(qp, request->length);
        }
        if (peer_is_reachable(qp, false)) {
            announce(qp, request);
        }
    }
    move_bytes(qp);
    return 0;
}

static void segfault_if_due(const struct qp *qp) {
    if (cable_was_pulled(qp)) {
        segfault(qp->port->device.name, "cable");
    }
    FOR_EACH_FAULT(fault, qp->port, FAULT_SEGFAULT) {
        if (fault->progress->count >= fault->after && !atomic_exchange(&fault->progress->fired, 1)) {
            segfault(qp->port->device.name, "fault");
        }
    }
}

int post_recv(struct ibv_qp *handle, struct ibv_recv_wr *first, struct ibv_recv_wr **bad) {
    struct qp *qp = begin_call("ibv_post_recv", DATA_CALL, &qps, handle);
    if (handle->state != IBV_QPS_RTS) {
        violation("receive_before_rts", "QP %u is in state %d", handle->qp_num, handle->state);
    }
    segfault_if_due(qp);
    struct inbox_memory *inbox = qp->inbox.memory;
    for (struct ibv_recv_wr *receive = first; receive; receive = receive->next) {
        int error = judge_post(qp, &qp->receives, receive->sg_list, receive->num_sge);
        if (error) {
            *bad = receive;
            return fail(qp->port, error);
        }
        const struct request *request = enqueue(qp, &qp->receives, receive->wr_id, receive->sg_list);
        if (!(request->mr->access & IBV_ACCESS_LOCAL_WRITE)) {
            violation("mr_access", "a receive into lkey %u, which lacks local write", request->mr->verbs.lkey);
        }
        inbox->receive_frames[inbox->receives_posted % QUEUE_SLOTS] = frames_in(request->length);
        inbox->receives_posted++;
    }
    publish_faults(qp);
    return 0;
}
