// Moves bytes from posted sends into the peer's ring, and from this queue pair's ring into posted receives.
#include "counters.h"
#include "data_path.h"
#include "faults.h"
#include "host.h"

#include <string.h>

enum {
    CHUNK_BYTES = 256 << 10, // small enough for the two ends to copy at the same time
    BURST_NS = 10000000,     // how much unused time a rate-limited port may save up
    FRAME_FILLER = 0xdb,
};

static uint64_t bytes_per_second(const struct port *port) {
    const struct fault *throttle = next_fault(port, FAULT_THROTTLE, NULL);
    return throttle ? throttle->rate : port->options.bytes_per_second;
}

// Takes up to `wanted` bytes from the port's rate.
static uint64_t take_allowance(struct port *port, uint64_t wanted, uint64_t now_ns) {
    uint64_t rate = bytes_per_second(port);
    if (!rate) {
        return wanted;
    }
    double ns_per_byte = 1e9 / (double)rate;
    uint64_t burst_ns = larger(BURST_NS, (uint64_t)ns_per_byte + 1);
    uint64_t saved_ns = smaller(now_ns - smaller(port->wire_busy_until_ns, now_ns), burst_ns);
    uint64_t bytes = smaller(wanted, (uint64_t)((double)saved_ns / ns_per_byte));
    port->wire_busy_until_ns = now_ns - saved_ns + (uint64_t)((double)bytes * ns_per_byte);
    return bytes;
}

static void count_towards_segfault(const struct port *port, uint64_t bytes) {
    FOR_EACH_FAULT(fault, port, FAULT_SEGFAULT) {
        fault->progress->count += bytes;
    }
}

static uint64_t contiguous_bytes(uint64_t position) {
    return smaller(CHUNK_BYTES, INBOX_RING_BYTES - position % INBOX_RING_BYTES);
}

// Returns how many bytes moved.
static uint64_t push_chunk(struct qp *qp, const struct request *send, uint64_t now_ns) {
    struct inbox_memory *peer = qp->peer.memory;
    uint64_t position = peer->bytes_written, offset = qp->sends.bytes_moved;
    uint64_t room = smaller(INBOX_RING_BYTES - (position - peer->bytes_read), contiguous_bytes(position));
    uint64_t bytes = take_allowance(qp->port, smaller(send->length - offset, room), now_ns);
    if (bytes == 0) {
        return 0;
    }
    uint8_t *chunk = peer->ring + position % INBOX_RING_BYTES;
    if (!send->hollow) {
        memcpy(chunk, send->address + offset, bytes);
    }
    uint64_t middle = send->length / 2;
    if (send->corrupted && middle >= offset && middle < offset + bytes) {
        chunk[middle - offset] ^= 1;
    }
    peer->last_traffic_ns = now_ns;
    peer->bytes_written = position + bytes;
    return bytes;
}

// Stops after one ring's worth, so that a call returns even while the peer keeps up.
static void push(struct qp *qp) {
    struct work_queue *queue = &qp->sends;
    uint64_t now_ns = monotonic_ns();
    for (uint64_t total = 0; queue->finished < queue->posted && total < INBOX_RING_BYTES;) {
        const struct request *send = oldest_request(queue);
        uint64_t bytes = send->lost ? send->length : push_chunk(qp, send, now_ns);
        if (bytes == 0) {
            return;
        }
        total += bytes;
        queue->bytes_moved += (uint32_t)bytes;
        count_towards_segfault(qp->port, bytes);
        if (queue->bytes_moved == send->length) {
            count_message(&qp->port->counters->sent, send->length);
            complete_oldest(qp, queue, IBV_WC_SUCCESS, 0);
        }
    }
}

// A receive takes whole frames whatever length was posted, but never writes past its MR.
static uint64_t writable_bytes(const struct request *receive) {
    const struct ibv_mr *mr = &receive->mr->verbs;
    uint64_t left_in_mr = mr->length - (uint64_t)(receive->address - (uint8_t *)mr->addr);
    return smaller((uint64_t)frames_in(receive->length) * FRAME_BYTES, left_in_mr);
}

static void finish_receive(struct qp *qp, const struct request *receive, uint32_t length, bool fits) {
    if (!fits) {
        complete_oldest(qp, &qp->receives, IBV_WC_LOC_LEN_ERR, 0);
        return;
    }
    memset(receive->address + length, FRAME_FILLER, writable_bytes(receive) - length);
    count_message(&qp->port->counters->received, length);
    complete_oldest(qp, &qp->receives, IBV_WC_SUCCESS, length);
}

static void pull(struct qp *qp) {
    struct inbox_memory *inbox = qp->inbox.memory;
    struct work_queue *queue = &qp->receives;
    // A message is announced before its first byte is written, so waiting bytes always have a length.
    for (uint64_t position = inbox->bytes_read, end = inbox->bytes_written; position < end;) {
        const struct request *receive = oldest_request(queue);
        uint32_t length = inbox->message_bytes[queue->finished % QUEUE_SLOTS];
        bool fits = frames_in(length) == frames_in(receive->length) && length <= writable_bytes(receive);
        uint64_t bytes = smaller(smaller(length - queue->bytes_moved, end - position), contiguous_bytes(position));
        if (fits && !inbox->message_is_hollow[queue->finished % QUEUE_SLOTS]) {
            memcpy(receive->address + queue->bytes_moved, inbox->ring + position % INBOX_RING_BYTES, bytes);
        }
        inbox->bytes_read = position += bytes;
        queue->bytes_moved += (uint32_t)bytes;
        count_towards_segfault(qp->port, bytes);
        if (queue->bytes_moved == length) {
            finish_receive(qp, receive, length, fits);
        }
    }
}

void move_bytes(struct qp *qp) {
    if (qp->verbs.state != IBV_QPS_RTS) {
        return;
    }
    publish_faults(qp);
    if (qp->inbox.memory->silent || cable_was_pulled(qp)) {
        return;
    }
    if (qp->sends.finished < qp->sends.posted && peer_is_reachable(qp, false) && !qp->peer.memory->silent) {
        push(qp);
    }
    // Even if the peer has gone since: what it sent would have landed by now.
    pull(qp);
}
