/* Linked in front of the simulator, this makes its ports Ethernet ones whose MRs count against the memlock limit, as
 * Linux counts them for a user other than root. It counts each MR alone. */
#define _GNU_SOURCE
#include "thunderbolt/src/verbs_abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/resource.h>

enum { LINK_LAYER_ETHERNET = 2 };

int ibv_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr) {
    __typeof__(ibv_query_port) *simulated;
    *(void **)&simulated = dlsym(RTLD_NEXT, __func__);
    int result = simulated(context, port, attr);
    attr->link_layer = LINK_LAYER_ETHERNET;
    return result;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && length > limit.rlim_cur) {
        errno = limit.rlim_cur == 0 ? EPERM : ENOMEM;
        return NULL;
    }
    __typeof__(ibv_reg_mr) *simulated;
    *(void **)&simulated = dlsym(RTLD_NEXT, __func__);
    return simulated(pd, address, length, access);
}
