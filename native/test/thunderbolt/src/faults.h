// The faults that a test has switched on: one file each in FOLDER/faults/.
#pragma once

#include "config.h"

enum fault_kind {
    FAULT_SEGFAULT,
    FAULT_LOSE,
    FAULT_CORRUPT,
    FAULT_DROP,
    FAULT_HOLLOW,
    FAULT_SILENT,
    FAULT_IDLE_DEATH,
    FAULT_THROTTLE,
    FAULT_HANG,
    FAULT_NULL_PD,
    FAULT_RTR_ERROR,
    FAULT_MRS_USED_UP,
    FAULT_LATE_MR,
};

// Kept in a file, so that a restarted process does not meet a one-shot fault again.
struct fault_progress {
    _Atomic uint64_t count, fired;
};

struct fault {
    enum fault_kind kind;
    const struct port *port; // NULL: every port
    char call[NAME_BYTES];
    uint64_t after, above, nth, times, qps, code, ms, rate;
    uint64_t version;
    struct fault_progress *progress;
};

INTERNAL void reload_faults(void);

// The next fault of that kind on that port, from the start if `previous` is NULL. Valid until the next reload.
INTERNAL struct fault *next_fault(const struct port *port, enum fault_kind kind, struct fault *previous);

#define FOR_EACH_FAULT(name, port, kind) \
    for (struct fault *name = next_fault(port, kind, NULL); name; name = next_fault(port, kind, name))

static inline bool has_fault(const struct port *port, enum fault_kind kind) {
    return next_fault(port, kind, NULL) != NULL;
}

// Counts one more occasion for the fault, and says which it is, from 1.
static inline uint64_t count_occasion(struct fault *fault) {
    return ++fault->progress->count;
}
