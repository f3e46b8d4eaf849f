/* What only `boltmem doctor` asks of memory and of the verbs library. */
#include "shim.h"
#include "verbs.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PORT_ACTIVE 4

/* With an alignment of 0 this is malloc. Probes are short-lived processes, so nothing here is ever freed. */
BM_EXPORT int64_t bm_probe_heap(int64_t size, int64_t alignment) {
    void *block = NULL;
    if (alignment == 0) {
        block = malloc((size_t)size);
        return block != NULL ? bm_address(block) : -ENOMEM;
    }
    int error = posix_memalign(&block, (size_t)alignment, (size_t)size);
    return error == 0 ? bm_address(block) : -error;
}

BM_EXPORT int64_t bm_probe_anonymous(int64_t size) {
    void *pages = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return pages != MAP_FAILED ? bm_address(pages) : bm_failure();
}

BM_EXPORT int bm_probe_exports(const char *name) { return dlsym(bm_verbs.library, name) != NULL; }

/* Apple exports this call without declaring it, so the prototype is rdma-core's. */
BM_EXPORT int64_t bm_probe_register_dmabuf(int64_t pd, int fd, int64_t size, int access) {
    struct bm_mr *(*reg_dmabuf_mr)(void *, uint64_t, size_t, uint64_t, int, int);
    if ((*(void **)&reg_dmabuf_mr = dlsym(bm_verbs.library, "ibv_reg_dmabuf_mr")) == NULL) return -ENOSYS;
    errno = 0;
    return bm_verbs_handle(reg_dmabuf_mr(bm_pointer(pd), 0, (size_t)size, 0, fd, access));
}

/* Frees the PD, as a Mac may leak it until reboot. Not once the port is down, when teardown can hang unkillably. */
BM_EXPORT int bm_probe_release(int64_t context, int64_t pd) {
    int (*dealloc_pd)(void *), (*close_device)(struct bm_context *);
    *(void **)&dealloc_pd = dlsym(bm_verbs.library, "ibv_dealloc_pd");
    *(void **)&close_device = dlsym(bm_verbs.library, "ibv_close_device");
    if (dealloc_pd == NULL || close_device == NULL) return -ENOSYS;
    struct bm_port_attr port = {0};
    if (bm_verbs.query_port(bm_pointer(context), BM_VERBS_PORT, &port) != 0 || port.state != PORT_ACTIVE) {
        return -ENETDOWN;
    }
    errno = 0;
    int status = bm_verbs_status(dealloc_pd(bm_pointer(pd)));
    return status != 0 ? status : bm_verbs_status(close_device(bm_pointer(context)));
}
