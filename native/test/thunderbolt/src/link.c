// Whether a connection still carries anything. Once it does not, it never does again.
#include "cable.h"
#include "data_path.h"
#include "faults.h"
#include "host.h"
#include "report.h"

void publish_faults(struct qp *qp) {
    struct inbox_memory *inbox = qp->inbox.memory;
    const struct fault *idle_death = next_fault(qp->port, FAULT_IDLE_DEATH, NULL);
    uint64_t idle_limit_ns = idle_death ? idle_death->ms * 1000000 : 0;
    bool silent = has_fault(qp->port, FAULT_SILENT);
    // Only on a change, since the peer keeps reading this cache line.
    if (inbox->idle_limit_ns != idle_limit_ns || inbox->silent != silent) {
        inbox->idle_limit_ns = idle_limit_ns;
        inbox->silent = silent;
    }
}

static bool has_died_idle(struct qp *qp, uint64_t now_ns) {
    struct inbox_memory *own = qp->inbox.memory, *peer = qp->peer.memory;
    uint64_t limit_ns = own->idle_limit_ns ? own->idle_limit_ns : peer->idle_limit_ns;
    if (limit_ns && !own->died_idle && peer->peer_qpn == qp->verbs.qp_num &&
        now_ns > larger(own->last_traffic_ns, peer->last_traffic_ns) + limit_ns) {
        own->died_idle = peer->died_idle = true;
        record_event("idle_death", qp->port->device.name, "qpn=%u", qp->verbs.qp_num);
    }
    return own->died_idle;
}

bool peer_is_reachable(struct qp *qp, bool look_again) {
    uint64_t now_ns = monotonic_ns();
    if (look_again) {
        inspect_cable(qp->port);
    }
    if (!qp->peer_died && (look_again || now_ns - qp->peer_checked_ns >= RECHECK_NS)) {
        qp->peer_died = !inbox_owner_lives(&qp->peer);
        qp->peer_checked_ns = now_ns;
    }
    uint32_t peers_choice = qp->peer.memory->peer_qpn;
    bool peer_chose_another = peers_choice && peers_choice != qp->verbs.qp_num;
    return !qp->peer_died && !peer_chose_another && !cable_was_pulled(qp) && !has_died_idle(qp, now_ns);
}
