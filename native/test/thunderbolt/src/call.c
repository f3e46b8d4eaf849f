#include "call.h"

#include "cable.h"
#include "faults.h"
#include "host.h"
#include "report.h"
#include "words.h"

#include <errno.h>
#include <pthread.h>

// While no device is open any thread may list devices, which reads the faults.
static pthread_mutex_t listing_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t owning_thread;
static uint64_t faults_read_ns;

// A serial number, since a pthread_t is reused once its thread ends.
static uint64_t this_thread(void) {
    static _Atomic uint64_t threads_seen;
    static _Thread_local uint64_t serial;
    return serial ? serial : (serial = ++threads_seen);
}

static void check_thread(const char *call) {
    uint64_t owner = owning_thread;
    if (owner && owner != this_thread()) {
        violation("one_thread", "%s came from a thread other than the one that opened a device", call);
    }
}

void claim_thread(void) {
    pthread_mutex_lock(&listing_lock);
    check_thread("ibv_open_device");
    owning_thread = this_thread();
    pthread_mutex_unlock(&listing_lock);
}

void release_thread(void) {
    owning_thread = 0;
}

static bool should_hang(const char *call, enum call_kind kind, const struct port *port) {
    FOR_EACH_FAULT(fault, port, FAULT_HANG) {
        if (same_text(fault->call, call) || (kind >= CLEARING_CALL && same_text(fault->call, "teardown"))) {
            return true;
        }
    }
    return false;
}

static struct context *context_of(const struct registry *registry, void *object) {
    // Every other handle starts with a pointer to its context.
    return registry == &contexts ? object : (struct context *)*(struct ibv_context **)object;
}

static bool link_was_lost(const struct context *context) {
    for (size_t i = 0; i < qps.count; i++) {
        const struct qp *qp = qps.objects[i];
        if (qp->pd->context == context && cable_was_pulled(qp)) {
            return true;
        }
    }
    return context->pd_count > 0 && !context->port->plugged;
}

void *begin_call(const char *call, enum call_kind kind, const struct registry *registry, void *handle) {
    check_thread(call);
    void *object = live_object(registry, handle);
    struct context *context = context_of(registry, object);
    struct port *port = context->port;
    uint64_t now_ns = monotonic_ns();
    // By what earlier calls found, since a caller cannot know of a pull that has only just happened.
    if (kind == CLEARING_CALL && port->found_unplugged_ns &&
        now_ns - port->found_unplugged_ns < port->options.quiet_ms * 1000000) {
        violation("quiet_after_link_loss", "%s on %s came too soon", call, port->device.name);
    }
    if (kind != DATA_CALL || now_ns - faults_read_ns >= RECHECK_NS) {
        reload_faults();
        faults_read_ns = now_ns;
    }
    if (kind != DATA_CALL || now_ns - port->cable_checked_ns >= RECHECK_NS) {
        inspect_cable(port);
    }
    if (kind == TEARDOWN_CALL && link_was_lost(context)) {
        violation("teardown_after_link_loss", "%s on %s; exit without it", call, port->device.name);
    }
    if (should_hang(call, kind, port)) {
        hang(port->device.name, call);
    }
    return object;
}

void begin_device_call(const char *call, struct port *port) {
    pthread_mutex_lock(&listing_lock);
    check_thread(call);
    reload_faults();
    bool hangs = should_hang(call, CONTROL_CALL, port);
    pthread_mutex_unlock(&listing_lock);
    if (hangs) {
        hang(port ? port->device.name : "none", call);
    }
}

int fail(const struct port *port, int code) {
    errno = code;
    return port->options.positive_errors ? code : -code;
}

void *fail_with_null(int code) {
    errno = code;
    return NULL;
}
