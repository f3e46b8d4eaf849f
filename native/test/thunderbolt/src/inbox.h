// A queue pair's incoming half: a file in the fabric that its owner and its peer both map.
// The owner locks the file for as long as it lives. Files are never reused, so a kill leaves nothing to repair.
#pragma once

#include "config.h"

enum { INBOX_RING_BYTES = 4 << 20 };

struct inbox_address {
    uint64_t port_identity;
    char cable[NAME_BYTES];
    union ibv_gid gid;
    uint16_t lid;
};

struct inbox_memory {
    struct inbox_address address;

    // Written by the owner.
    _Alignas(128) _Atomic uint32_t peer_qpn; // 0 before RTR
    _Atomic uint32_t expected_psn;
    _Atomic bool silent;
    _Atomic uint64_t idle_limit_ns; // 0: none
    _Atomic uint64_t receives_posted, bytes_read;
    uint32_t receive_frames[QUEUE_SLOTS];

    // Written by the peer.
    _Alignas(128) _Atomic uint64_t messages_announced;
    _Atomic uint64_t bytes_written;
    uint32_t message_bytes[QUEUE_SLOTS];
    bool message_is_hollow[QUEUE_SLOTS];

    // Written by both.
    _Alignas(128) _Atomic uint64_t last_traffic_ns;
    _Atomic bool died_idle;

    _Alignas(128) uint8_t ring[INBOX_RING_BYTES];
};

struct inbox {
    struct inbox_memory *memory; // NULL: not open
    int fd;
    uint32_t qpn;
};

// Fails if the port already has max_qp live inboxes, over all processes.
INTERNAL bool create_inbox(struct inbox *inbox, const struct port *port);
INTERNAL void destroy_inbox(struct inbox *inbox);

// For the peer. Opening fails unless the owner is alive.
INTERNAL bool open_inbox(struct inbox *inbox, uint32_t qpn);
INTERNAL void close_inbox(struct inbox *inbox);
INTERNAL bool inbox_owner_lives(const struct inbox *inbox);
