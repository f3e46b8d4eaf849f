// Protection domains and memory regions.
#include "call.h"
#include "faults.h"
#include "heap.h"
#include "report.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *handle) {
    struct context *context = begin_call(__func__, CONTROL_CALL, &contexts, handle);
    const struct port *port = context->port;
    int error = !port->plugged || has_fault(port, FAULT_NULL_PD) ? DARWIN_ENOMEM : 0;
    record_event("alloc_pd", port->device.name, "result=%d", error);
    if (error) {
        return fail_with_null(error);
    }
    struct pd *pd = create_object(&pds, sizeof *pd);
    pd->verbs.context = handle;
    pd->context = context;
    context->pd_count++;
    return &pd->verbs;
}

int ibv_dealloc_pd(struct ibv_pd *handle) {
    struct pd *pd = begin_call(__func__, TEARDOWN_CALL, &pds, handle);
    if (pd->user_count) {
        return fail(pd->context->port, DARWIN_EBUSY);
    }
    record_event("dealloc_pd", pd->context->port->device.name, "%s", "");
    pd->context->pd_count--;
    destroy_object(&pds, pd);
    return 0;
}

// The errno of an ordinary refusal, or 0.
static int judge_registration(const struct port *port, void *address, size_t length) {
    uintptr_t start = (uintptr_t)address;
    if (!address || !length) {
        return DARWIN_EINVAL;
    }
    if (port->options.refuse_heap_mr && is_heap_block(address, length)) {
        return DARWIN_EFAULT;
    }
    if (start % MR_ALIGNMENT || length % MR_ALIGNMENT) {
        if (port->options.refuse_misaligned_mr) {
            return DARWIN_EINVAL;
        }
        violation("mr_alignment", "%zu bytes at %p: both must be multiples of 16 KiB", length, address);
    }
    if (length > (UINT64_C(1) << 32) - (uint32_t)start) {
        violation("mr_crosses_4gib", "%zu bytes at %p", length, address);
    }
    if (port->mr_count == port->options.max_mr) {
        violation("max_mr", "%s already has %u MRs", port->device.name, port->mr_count);
    }
    FOR_EACH_FAULT(fault, port, FAULT_MRS_USED_UP) {
        if (port->mr_count >= fault->after) {
            return DARWIN_ENOMEM;
        }
    }
    return 0;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *handle, void *address, size_t length, int access) {
    static uint32_t registrations;
    struct pd *pd = begin_call(__func__, CONTROL_CALL, &pds, handle);
    struct port *port = pd->context->port;
    int error = judge_registration(port, address, length);
    // Never reused, so that a stale key is caught.
    uint32_t lkey = error ? 0 : ++registrations << 8 | 1;
    record_event("reg_mr", port->device.name, "result=%d lkey=%u length=%zu address=%p access=%d", error, lkey,
                 length, address, access);
    if (error) {
        return fail_with_null(error);
    }
    struct mr *mr = create_object(&mrs, sizeof *mr);
    mr->verbs = (struct ibv_mr){
        .context = handle->context, .pd = handle, .addr = address, .length = length, .lkey = lkey, .rkey = 0};
    mr->pd = pd;
    mr->access = access;
    mr->late = port->qp_was_connected;
    pd->user_count++;
    port->mr_count++;
    return &mr->verbs;
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *handle, uint64_t offset, size_t length, uint64_t iova, int fd,
                                 int access) {
    (void)offset, (void)length, (void)iova, (void)fd, (void)access;
    begin_call(__func__, CONTROL_CALL, &pds, handle);
    return fail_with_null(DARWIN_EOPNOTSUPP);
}

// Not a teardown call: a running program retires memory, and cannot know that a cable has just been pulled.
int ibv_dereg_mr(struct ibv_mr *handle) {
    struct mr *mr = begin_call(__func__, CONTROL_CALL, &mrs, handle);
    struct port *port = mr->pd->context->port;
    if (mr->posted_count) {
        violation("dereg_while_posted", "lkey %u still has %u requests posted", handle->lkey, mr->posted_count);
    }
    record_event("dereg_mr", port->device.name, "lkey=%u", handle->lkey);
    mr->pd->user_count--;
    port->mr_count--;
    destroy_object(&mrs, mr);
    return 0;
}
