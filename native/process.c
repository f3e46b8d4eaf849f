/* Facts about this process, and the platform's error numbers. */
#include "shim.h"

#include <string.h>
#include <sys/resource.h>
#ifdef __APPLE__
#include <mach/mach.h>
#include <sys/sysctl.h>
#endif

BM_EXPORT const char *bm_error_text(int code) {
    return code == BM_UNKNOWN_ERROR ? "no error code was given" : strerror(code);
}

/* The names of the errors that Java tells apart, since their numbers differ between platforms. */
BM_EXPORT const char *bm_error_name(int code) {
    switch (code) {
    case EADDRINUSE: return "EADDRINUSE";
    case ECONNREFUSED: return "ECONNREFUSED";
    case EFAULT: return "EFAULT";
    case EFBIG: return "EFBIG";
    case EHOSTUNREACH: return "EHOSTUNREACH";
    case EMFILE: return "EMFILE";
    case ENAMETOOLONG: return "ENAMETOOLONG";
    case ENOMEM: return "ENOMEM";
    case EPERM: return "EPERM";
    case ETIMEDOUT: return "ETIMEDOUT";
    default: return "";
    }
}

BM_EXPORT const char *bm_host_name(void) {
    static char name[256];
    return gethostname(name, sizeof name - 1) == 0 ? name : "";
}

BM_EXPORT int64_t bm_user_id(void) { return geteuid(); }

static int64_t soft_limit(int resource) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) return bm_failure();
    return limit.rlim_cur == RLIM_INFINITY || limit.rlim_cur > INT64_MAX ? INT64_MAX : (int64_t)limit.rlim_cur;
}

BM_EXPORT int64_t bm_memlock_limit(void) { return soft_limit(RLIMIT_MEMLOCK); }

BM_EXPORT int64_t bm_file_size_limit(void) { return soft_limit(RLIMIT_FSIZE); }

BM_EXPORT int64_t bm_open_file_limit(void) { return soft_limit(RLIMIT_NOFILE); }

/* The levels are those of dispatch's memory pressure source: 1 is normal, 2 a warning, and 4 critical. */
BM_EXPORT int bm_memory_under_pressure(void) {
#ifdef __APPLE__
    int level = 0;
    size_t size = sizeof level;
    return sysctlbyname("kern.memorystatus_vm_pressure_level", &level, &size, NULL, 0) == 0 && level > 1;
#else
    return 0;
#endif
}

/* How much all processes together may wire. Only macOS has such a limit. */
BM_EXPORT int64_t bm_wired_limit(void) {
#ifdef __APPLE__
    int64_t limit = 0;
    size_t size = sizeof limit;
    if (sysctlbyname("vm.global_user_wire_limit", &limit, &size, NULL, 0) == 0 && limit > 0) return limit;
#endif
    return INT64_MAX;
}

/* How much counts against that limit now. */
BM_EXPORT int64_t bm_wired_bytes(void) {
#ifdef __APPLE__
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    mach_port_t host = mach_host_self();
    kern_return_t result = host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count);
    mach_port_deallocate(mach_task_self(), host);
    if (result == KERN_SUCCESS) return (int64_t)pages.wire_count * (int64_t)vm_kernel_page_size;
#endif
    return 0;
}

/* Ends the process without exit handlers: a verbs library's own may hang once its link is lost. */
BM_EXPORT void bm_exit_now(int status) { _exit(status); }

/* A core would hold every mapped slab, and delay the exit that frees the port. */
BM_EXPORT void bm_forbid_core_dumps(void) {
    struct rlimit none = {0, 0};
    setrlimit(RLIMIT_CORE, &none);
}

/* Leaves the terminal and the process group, whose signals would end this process with its parent. */
BM_EXPORT int bm_new_session(void) { return setsid() < 0 ? bm_failure() : 0; }

BM_EXPORT void bm_yield(void) { bm_give_way(); }

BM_EXPORT int bm_close(int fd) { return close(fd) == 0 ? 0 : bm_failure(); }
