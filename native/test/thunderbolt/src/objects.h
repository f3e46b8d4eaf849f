// The objects behind verbs handles. Each starts with its public struct, so a handle is a pointer to its object.
#pragma once

#include "inbox.h"

struct context {
    struct ibv_context verbs;
    struct port *port;
    unsigned pd_count, cq_count;
};

struct pd {
    struct ibv_pd verbs;
    struct context *context;
    unsigned user_count;
};

struct mr {
    struct ibv_mr verbs;
    struct pd *pd;
    int access;
    unsigned posted_count;
    bool late; // registered after a QP was connected
};

struct request {
    uint64_t wr_id;
    struct mr *mr;
    uint8_t *address;
    uint32_t length;
    bool lost, corrupted, hollow;
};

struct work_queue {
    struct request requests[QUEUE_SLOTS];
    uint64_t posted, finished;
    uint32_t bytes_moved; // of the oldest unfinished request
    uint32_t granted_frames;
    uint32_t used_frames; // given back when the completion is polled
    struct cq *cq;
};

struct completion {
    struct ibv_wc verbs;
    struct work_queue *queue; // NULL once its queue pair is destroyed
    uint32_t frames;
};

struct cq {
    struct ibv_cq verbs;
    struct context *context;
    unsigned user_count;
    uint64_t added, polled;
    struct completion completions[];
};

struct qp {
    struct ibv_qp verbs;
    struct pd *pd;
    struct port *port;
    struct ibv_qp_init_attr init;
    struct ibv_qp_attr attr;
    struct work_queue sends, receives;
    struct inbox inbox, peer;
    uint64_t cable_changes; // at RTR
    uint64_t peer_checked_ns;
    bool tried_rtr, peer_died, lost_a_message;
    bool drops;
    uint64_t drops_above;
};

// The live objects of one kind.
struct registry {
    const char *kind;
    void **objects;
    size_t count;
};

INTERNAL extern struct registry contexts, pds, mrs, cqs, qps;

INTERNAL void *create_object(struct registry *registry, size_t bytes);
INTERNAL void destroy_object(struct registry *registry, void *object);

// A handle that is not live breaks the rule `bad_handle`.
INTERNAL void *live_object(const struct registry *registry, void *handle);

static inline struct request *oldest_request(struct work_queue *queue) {
    return &queue->requests[queue->finished % QUEUE_SLOTS];
}

// True for good once the cable has been pulled under a connected queue pair.
static inline bool cable_was_pulled(const struct qp *qp) {
    return qp->peer.memory && qp->cable_changes != qp->port->cable_changes;
}
