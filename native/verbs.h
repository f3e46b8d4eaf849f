/* The verbs library's functions, once bm_verbs_load has found them. */
#ifndef BOLTMEM_VERBS_H
#define BOLTMEM_VERBS_H

#include "verbs_abi.h"

#define BM_VERBS_PORT 1

struct bm_verbs {
    void *library;
    void **(*get_device_list)(int *);
    void (*free_device_list)(void **);
    const char *(*get_device_name)(void *);
    struct bm_context *(*open_device)(void *);
    int (*query_device)(struct bm_context *, struct bm_device_attr *);
    int (*query_port)(struct bm_context *, uint8_t, struct bm_port_attr *);
    int (*query_gid)(struct bm_context *, uint8_t, int, void *);
    void *(*alloc_pd)(struct bm_context *);
    struct bm_mr *(*reg_mr)(void *, void *, size_t, int);
    int (*dereg_mr)(struct bm_mr *);
    struct bm_cq *(*create_cq)(struct bm_context *, int, void *, void *, int);
    int (*destroy_cq)(struct bm_cq *);
    struct bm_qp *(*create_qp)(void *, struct bm_qp_init_attr *);
    int (*destroy_qp)(struct bm_qp *);
    int (*modify_qp)(struct bm_qp *, struct bm_qp_attr *, int);
    int (*query_qp)(struct bm_qp *, struct bm_qp_attr *, int, struct bm_qp_init_attr *);
};

extern struct bm_verbs bm_verbs;

/* A verbs call gives its error with either sign, or -1 and errno. Clear errno before the call. */
static inline int bm_verbs_status(int result) {
    if (result == -1 && errno != 0) return bm_failure();
    return result > 0 ? -result : result;
}

static inline int64_t bm_verbs_handle(const void *handle) { return handle ? bm_address(handle) : bm_failure(); }

#endif
