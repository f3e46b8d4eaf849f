// What every verbs call does on the way in, and how it reports an ordinary error.
#pragma once

#include "objects.h"

enum call_kind {
    CONTROL_CALL,  // sees faults and cables as they are now
    DATA_CALL,     // sees them as they were at most RECHECK_NS ago
    CLEARING_CALL, // takes posted work back, which is forbidden for a while after link loss
    TEARDOWN_CALL, // a control call that is forbidden after link loss
};

// Checks the thread and the handle, catches up with faults and the cable, and hangs if told to. Returns the object.
INTERNAL void *begin_call(const char *call, enum call_kind kind, const struct registry *registry, void *handle);

// The same for calls that need no open device. `port` may be NULL.
INTERNAL void begin_device_call(const char *call, struct port *port);

// From the first open to the last close, only the opening thread may call.
INTERNAL void claim_thread(void);
INTERNAL void release_thread(void);

// Both set errno to the Darwin code. `fail` returns it with the port's sign.
INTERNAL int fail(const struct port *port, int code);
INTERNAL void *fail_with_null(int code);
