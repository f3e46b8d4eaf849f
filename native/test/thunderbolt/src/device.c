// Listing, opening and querying devices.
#include "call.h"
#include "counters.h"
#include "data_path.h"
#include "host.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { PHYSICAL_DISABLED = 3, PHYSICAL_LINK_UP = 5 };

static struct port *port_of(struct ibv_device *device) {
    for (int i = 0; i < config()->port_count; i++) {
        if (device == &config()->ports[i].device) {
            return &config()->ports[i];
        }
    }
    violation("bad_handle", "%p is not a device", (void *)device);
}

struct ibv_device **ibv_get_device_list(int *count) {
    begin_device_call(__func__, NULL);
    int port_count = config()->port_count;
    struct ibv_device **list = allocate_zeroed((size_t)(port_count + 1) * sizeof *list);
    for (int i = 0; i < port_count; i++) {
        list[i] = &config()->ports[i].device;
    }
    if (count) {
        *count = port_count;
    }
    return list;
}

void ibv_free_device_list(struct ibv_device **list) {
    begin_device_call(__func__, NULL);
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device) {
    begin_device_call(__func__, port_of(device));
    return device->name;
}

static void claim_port(struct port *port) {
    char path[PATH_BYTES];
    format_path(path, "%s/counters-%s", own_folder(), port->device.name);
    port->claim_fd = open_or_create(path);
    if (!port->options.allow_second_process && flock(port->claim_fd, LOCK_EX | LOCK_NB) != 0) {
        violation("second_process", "another live process has %s open", port->device.name);
    }
    // Mapped through a descriptor of its own, since on Linux a mapping keeps its descriptor's lock.
    if (!port->counters) {
        port->counters = map_path(path, sizeof *port->counters);
    }
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
    struct port *port = port_of(device);
    claim_thread();
    // Claimed first: a process that hangs in this call still counts as being on the port.
    if (port->open_count++ == 0) {
        claim_port(port);
    }
    record_event("open", device->name, "%s", "");
    begin_device_call(__func__, port);
    struct context *context = create_object(&contexts, sizeof *context);
    context->verbs = (struct ibv_context){
        .device = device, .poll_cq = poll_cq, .post_send = post_send, .post_recv = post_recv};
    context->port = port;
    return &context->verbs;
}

int ibv_close_device(struct ibv_context *handle) {
    struct context *context = begin_call(__func__, TEARDOWN_CALL, &contexts, handle);
    struct port *port = context->port;
    if (context->pd_count || context->cq_count) {
        return fail(port, DARWIN_EBUSY);
    }
    destroy_object(&contexts, context);
    record_event("close", port->device.name, "%s", "");
    if (--port->open_count == 0) {
        close(port->claim_fd);
        port->qp_was_connected = false;
    }
    if (contexts.count == 0) {
        release_thread();
    }
    return 0;
}

int ibv_query_device(struct ibv_context *handle, struct ibv_device_attr *attr) {
    const struct context *context = begin_call(__func__, CONTROL_CALL, &contexts, handle);
    const struct port *port = context->port;
    *attr = (struct ibv_device_attr){
        .fw_ver = "simulated",
        .node_guid = port->identity,
        .sys_image_guid = port->identity,
        .max_mr_size = 16384000, // what Macs report, though far more registers
        .page_size_cap = MR_ALIGNMENT,
        .max_qp = (int)port->options.max_qp,
        .max_qp_wr = MAX_FRAMES,
        .max_sge = 1,
        .max_cq = 2 * (int)port->options.max_qp,
        .max_cqe = (int)port->options.max_cqe,
        .max_mr = (int)port->options.max_mr,
        .max_pd = (int)port->options.max_qp,
        .max_pkeys = 1,
        .phys_port_cnt = 1,
    };
    return 0;
}

int ibv_query_port(struct ibv_context *handle, uint8_t port_num, struct ibv_port_attr *attr) {
    const struct context *context = begin_call(__func__, CONTROL_CALL, &contexts, handle);
    const struct port *port = context->port;
    if (port_num != 1) {
        return fail(port, DARWIN_EINVAL);
    }
    *attr = (struct ibv_port_attr){
        .state = port->plugged ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = IBV_MTU_4096,
        .gid_tbl_len = GID_TABLE_LENGTH,
        .max_msg_sz = MAX_MESSAGE_BYTES,
        .pkey_tbl_len = 1,
        .lid = port->lid,
        .phys_state = port->plugged ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED,
        .link_layer = IBV_LINK_LAYER_THUNDERBOLT,
    };
    return 0;
}

int ibv_query_gid(struct ibv_context *handle, uint8_t port_num, int index, union ibv_gid *gid) {
    const struct context *context = begin_call(__func__, CONTROL_CALL, &contexts, handle);
    if (port_num != 1 || index < 0 || index >= GID_TABLE_LENGTH) {
        return fail(context->port, DARWIN_EINVAL);
    }
    memcpy(gid, &context->port->gids[index], sizeof *gid);
    return 0;
}
