// The simulated Mac, as thunderbolt.conf describes it.
#pragma once

#include "verbs_abi.h"

enum { MAX_PORTS = 16 };

struct port_options {
    uint32_t max_qp, max_mr, max_cqe;
    uint32_t usable_depth;     // 0: all that was granted
    uint64_t quiet_ms;
    uint32_t forced_depth;     // 0: derived from the request
    uint64_t bytes_per_second; // 0: no limit
    bool allow_second_process, refuse_misaligned_mr, refuse_heap_mr, positive_errors;
};

struct port {
    struct ibv_device device;
    char cable[NAME_BYTES]; // empty: nothing is plugged in
    uint64_t identity;      // unique in the fabric, and the same after a restart
    uint16_t lid;
    int ipv4_gid_index;
    union ibv_gid gids[GID_TABLE_LENGTH];
    struct port_options options;

    // What this process has done with the port.
    unsigned open_count, mr_count;
    int claim_fd;
    bool qp_was_connected;
    uint64_t cable_version, cable_changes, cable_checked_ns;
    bool plugged;
    uint64_t found_unplugged_ns; // 0 while it is plugged in
    uint64_t wire_busy_until_ns;
    struct counters *counters;
};

struct config {
    char fabric[PATH_BYTES];
    struct port ports[MAX_PORTS];
    int port_count;
};

// Read once per process.
INTERNAL struct config *config(void);
INTERNAL struct port *port_named(const char *name);
INTERNAL bool is_ipv4_mapped(const union ibv_gid *gid);
