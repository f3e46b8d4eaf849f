// The three calls that are reached through the context's pointers, and what they share.
#pragma once

#include "objects.h"

INTERNAL int poll_cq(struct ibv_cq *handle, int capacity, struct ibv_wc *completions);
INTERNAL int post_send(struct ibv_qp *handle, struct ibv_send_wr *first, struct ibv_send_wr **bad);
INTERNAL int post_recv(struct ibv_qp *handle, struct ibv_recv_wr *first, struct ibv_recv_wr **bad);

// Finishes the queue's oldest request and adds its completion.
INTERNAL void complete_oldest(struct qp *qp, struct work_queue *queue, int status, uint32_t bytes);

// Lets go of the queue's MRs and its CQ, with no completions.
INTERNAL void abandon_queue(struct work_queue *queue);

// Moves what can be moved now, each way. There is no thread to do it between calls.
INTERNAL void move_bytes(struct qp *qp);

// Shows the peer those of this port's faults that it must obey too.
INTERNAL void publish_faults(struct qp *qp);

// Whether anything sent could still reach the peer. With `look_again`, nothing cached is trusted.
INTERNAL bool peer_is_reachable(struct qp *qp, bool look_again);
