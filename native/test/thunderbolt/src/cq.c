// Completion queues.
#include "call.h"
#include "data_path.h"
#include "report.h"

static struct completion *completion_at(struct cq *cq, uint64_t position) {
    return &cq->completions[position % (uint64_t)cq->verbs.cqe];
}

struct ibv_cq *ibv_create_cq(struct ibv_context *handle, int capacity, void *cq_context, void *channel, int vector) {
    struct context *context = begin_call(__func__, CONTROL_CALL, &contexts, handle);
    if (capacity < 1 || capacity > (int)context->port->options.max_cqe || channel || vector) {
        return fail_with_null(DARWIN_EINVAL);
    }
    struct cq *cq = create_object(&cqs, sizeof *cq + (size_t)capacity * sizeof cq->completions[0]);
    cq->verbs = (struct ibv_cq){.context = handle, .cq_context = cq_context, .cqe = capacity};
    cq->context = context;
    context->cq_count++;
    return &cq->verbs;
}

int ibv_destroy_cq(struct ibv_cq *handle) {
    struct cq *cq = begin_call(__func__, TEARDOWN_CALL, &cqs, handle);
    if (cq->user_count) {
        return fail(cq->context->port, DARWIN_EBUSY);
    }
    cq->context->cq_count--;
    destroy_object(&cqs, cq);
    return 0;
}

void complete_oldest(struct qp *qp, struct work_queue *queue, int status, uint32_t bytes) {
    struct cq *cq = queue->cq;
    if (cq->added - cq->polled == (uint64_t)cq->verbs.cqe) {
        violation("cq_overflow", "a CQ of %d entries is full", cq->verbs.cqe);
    }
    const struct request *request = oldest_request(queue);
    *completion_at(cq, cq->added++) = (struct completion){
        .verbs = {.wr_id = request->wr_id,
                  .status = status,
                  .opcode = queue == &qp->sends ? IBV_WC_SEND : IBV_WC_RECV,
                  .byte_len = bytes,
                  .qp_num = qp->verbs.qp_num},
        .queue = queue,
        .frames = frames_in(request->length),
    };
    request->mr->posted_count--;
    queue->finished++;
    queue->bytes_moved = 0;
}

void abandon_queue(struct work_queue *queue) {
    for (; queue->finished < queue->posted; queue->finished++) {
        oldest_request(queue)->mr->posted_count--;
    }
    struct cq *cq = queue->cq;
    for (uint64_t position = cq->polled; position < cq->added; position++) {
        if (completion_at(cq, position)->queue == queue) {
            completion_at(cq, position)->queue = NULL;
        }
    }
    cq->user_count--;
}

int poll_cq(struct ibv_cq *handle, int capacity, struct ibv_wc *completions) {
    struct cq *cq = begin_call("ibv_poll_cq", DATA_CALL, &cqs, handle);
    for (size_t i = 0; i < qps.count; i++) {
        struct qp *qp = qps.objects[i];
        if (qp->pd->context == cq->context) {
            move_bytes(qp);
        }
    }
    int count = 0;
    while (count < capacity && cq->polled < cq->added) {
        const struct completion *completion = completion_at(cq, cq->polled++);
        if (completion->queue) {
            completion->queue->used_frames -= completion->frames;
        }
        completions[count++] = completion->verbs;
    }
    return count;
}
