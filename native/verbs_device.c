/* Loads a verbs library, and opens, queries and registers memory with its devices. */
#include "shim.h"
#include "verbs.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

struct bm_verbs bm_verbs;

/* Returns NULL, or why the library cannot be used. Apple's is only in the dyld cache: never look for its file. */
BM_EXPORT const char *bm_verbs_load(const char *name) {
    static char reason[512];
    struct bm_verbs found = {.library = dlopen(name, RTLD_NOW | RTLD_LOCAL)};
    if (found.library == NULL) {
        snprintf(reason, sizeof reason, "%s", dlerror());
        return reason;
    }
#define FIND(function)                                                             \
    if ((*(void **)&found.function = dlsym(found.library, "ibv_" #function)) == NULL) { \
        snprintf(reason, sizeof reason, "%s does not export ibv_" #function, name);     \
        return reason;                                                             \
    }
    FIND(get_device_list)
    FIND(free_device_list)
    FIND(get_device_name)
    FIND(open_device)
    FIND(query_device)
    FIND(query_port)
    FIND(query_gid)
    FIND(alloc_pd)
    FIND(reg_mr)
    FIND(dereg_mr)
    FIND(create_cq)
    FIND(destroy_cq)
    FIND(create_qp)
    FIND(destroy_qp)
    FIND(modify_qp)
    FIND(query_qp)
#undef FIND
    bm_verbs = found;
    return NULL;
}

/* Writes one name a line, and returns the number of bytes. */
BM_EXPORT int bm_verbs_device_names(char *names, int room) {
    int count = 0, used = 0;
    errno = 0;
    void **devices = bm_verbs.get_device_list(&count);
    if (devices == NULL) return bm_failure();
    for (int i = 0; i < count; i++) {
        const char *name = bm_verbs.get_device_name(devices[i]);
        if (name != NULL && (int)strlen(name) + 2 <= room - used) {
            used += snprintf(names + used, (size_t)(room - used), "%s\n", name);
        }
    }
    bm_verbs.free_device_list(devices);
    return used;
}

BM_EXPORT int64_t bm_verbs_open(const char *wanted) {
    int count = 0;
    errno = 0;
    void **devices = bm_verbs.get_device_list(&count);
    if (devices == NULL) return bm_failure();
    int64_t context = -ENODEV;
    for (int i = 0; i < count; i++) {
        const char *name = bm_verbs.get_device_name(devices[i]);
        if (name != NULL && strcmp(name, wanted) == 0) {
            errno = 0;
            context = bm_verbs_handle(bm_verbs.open_device(devices[i]));
            break;
        }
    }
    bm_verbs.free_device_list(devices);
    return context;
}

BM_EXPORT int bm_verbs_query_device(int64_t context, int64_t *out) {
    struct bm_device_attr device = {0};
    errno = 0;
    int status = bm_verbs_status(bm_verbs.query_device(bm_pointer(context), &device));
    out[0] = device.max_qp;
    out[1] = device.max_qp_wr;
    out[2] = device.max_mr;
    out[3] = device.max_cqe;
    return status;
}

BM_EXPORT int bm_verbs_query_port(int64_t context, int64_t *out) {
    struct bm_port_attr port = {0};
    errno = 0;
    int status = bm_verbs_status(bm_verbs.query_port(bm_pointer(context), BM_VERBS_PORT, &port));
    out[0] = port.state;
    out[1] = port.active_mtu;
    out[2] = port.lid;
    out[3] = port.gid_tbl_len;
    out[4] = port.link_layer;
    return status;
}

BM_EXPORT int bm_verbs_query_gid(int64_t context, int index, uint8_t *out) {
    _Alignas(8) uint8_t gid[16] = {0};
    errno = 0;
    int status = bm_verbs_status(bm_verbs.query_gid(bm_pointer(context), BM_VERBS_PORT, index, gid));
    memcpy(out, gid, sizeof gid);
    return status;
}

BM_EXPORT int64_t bm_verbs_alloc_pd(int64_t context) {
    errno = 0;
    return bm_verbs_handle(bm_verbs.alloc_pd(bm_pointer(context)));
}

BM_EXPORT int64_t bm_verbs_register(int64_t pd, int64_t address, int64_t size, int access, int64_t *keys) {
    errno = 0;
    struct bm_mr *mr = bm_verbs.reg_mr(bm_pointer(pd), bm_pointer(address), (size_t)size, access);
    if (mr == NULL) return bm_failure();
    keys[0] = mr->lkey;
    keys[1] = mr->rkey;
    return bm_address(mr);
}

BM_EXPORT int bm_verbs_deregister(int64_t mr) {
    errno = 0;
    return bm_verbs_status(bm_verbs.dereg_mr(bm_pointer(mr)));
}
