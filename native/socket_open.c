/* Opens Unix and TCP stream sockets. All are non-blocking and close on exec. */
#include "shim.h"
#include "socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define BACKLOG 128
#define UNIX_BUFFER_BYTES (256 << 10) /* macOS gives 8 KiB */

union any_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static int set_option(int fd, int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value);
}

/* BBR paces each packet with a timer and shrinks its window every ten seconds, which slows a fast, short
 * link. Any user may choose Reno. A route with `congctl lock` refuses both. */
static void avoid_bbr(int fd) {
#ifdef __linux__
    char name[16] = "";
    socklen_t size = sizeof name - 1;
    if (getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &size) != 0 || strncmp(name, "bbr", 3) != 0) return;
    if (setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "cubic", 5) != 0) {
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
    }
#else
    (void)fd;
#endif
}

static int is_unix(int fd) {
    union any_address own;
    socklen_t size = sizeof own;
    return getsockname(fd, &own.any, &size) == 0 && own.any.sa_family == AF_UNIX;
}

static int prepare(int fd) {
    if (fd < 0) return bm_failure();
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) return bm_close_after_failure(fd);
#ifdef __APPLE__
    set_option(fd, SOL_SOCKET, SO_NOSIGPIPE, 1);
#endif
    if (is_unix(fd)) {
        set_option(fd, SOL_SOCKET, SO_SNDBUF, UNIX_BUFFER_BYTES);
        set_option(fd, SOL_SOCKET, SO_RCVBUF, UNIX_BUFFER_BYTES);
    } else {
        /* TCP sizes its own buffers, unless they are set. */
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        avoid_bbr(fd);
    }
    return fd;
}

static int unix_address(const char *path, union any_address *out) {
    memset(out, 0, sizeof *out);
    if (strlen(path) >= sizeof out->local.sun_path) return -ENAMETOOLONG;
    out->local.sun_family = AF_UNIX;
    strcpy(out->local.sun_path, path);
    return (int)sizeof out->local;
}

static int ip_address(const uint8_t *ip, int ip_size, int scope, int port, union any_address *out) {
    memset(out, 0, sizeof *out);
    if (ip_size == 4) {
        out->v4.sin_family = AF_INET;
        out->v4.sin_port = htons((uint16_t)port);
        memcpy(&out->v4.sin_addr, ip, 4);
        return (int)sizeof out->v4;
    }
    out->v6.sin6_family = AF_INET6;
    out->v6.sin6_port = htons((uint16_t)port);
    out->v6.sin6_scope_id = (uint32_t)scope;
    memcpy(&out->v6.sin6_addr, ip, 16);
    return (int)sizeof out->v6;
}

static int listen_at(const union any_address *address, int size) {
    if (size < 0) return size;
    int family = address->any.sa_family;
    int fd = prepare(socket(family, SOCK_STREAM, 0));
    if (fd < 0) return fd;
    if (family != AF_UNIX) set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (family == AF_INET6) set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, &address->any, (socklen_t)size) != 0) return bm_close_after_failure(fd);
    /* Before it listens: under a loose umask anyone could connect meanwhile, and be served later. */
    if (family == AF_UNIX && chmod(address->local.sun_path, S_IRUSR | S_IWUSR) != 0) return bm_close_after_failure(fd);
    return listen(fd, BACKLOG) == 0 ? fd : bm_close_after_failure(fd);
}

static int bind_to_interface(int fd, int family, const char *name) {
#ifdef __APPLE__
    int index = (int)if_nametoindex(name);
    if (index == 0) return -1;
    return family == AF_INET ? set_option(fd, IPPROTO_IP, IP_BOUND_IF, index)
                             : set_option(fd, IPPROTO_IPV6, IPV6_BOUND_IF, index);
#else
    (void)family;
    return setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, name, (socklen_t)strlen(name));
#endif
}

static int connect_to(const union any_address *address, int size, const char *interface, int timeout_ms) {
    if (size < 0) return size;
    int family = address->any.sa_family;
    int fd = prepare(socket(family, SOCK_STREAM, 0));
    if (fd < 0) return fd;
    if (interface[0] != '\0' && bind_to_interface(fd, family, interface) != 0) return bm_close_after_failure(fd);
    if (connect(fd, &address->any, (socklen_t)size) == 0) return fd;
    if (errno != EINPROGRESS && errno != EINTR) return bm_close_after_failure(fd);

    int error = -bm_await(fd, POLLOUT, timeout_ms);
    socklen_t error_size = sizeof error;
    if (error == 0 && getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &error_size) != 0) error = errno;
    if (error == 0) return fd;
    close(fd);
    return -error;
}

BM_EXPORT int bm_unix_listen(const char *path) {
    union any_address address;
    return listen_at(&address, unix_address(path, &address));
}

BM_EXPORT int bm_unix_connect(const char *path, int timeout_ms) {
    union any_address address;
    return connect_to(&address, unix_address(path, &address), "", timeout_ms);
}

/* 1 if a live socket has this path, and 0 if its file is stale. macOS refuses a stream when the backlog is full, just as
 * when nobody listens. A datagram socket is told instead that it has the wrong type. */
BM_EXPORT int bm_unix_is_bound(const char *path) {
    union any_address address;
    int size = unix_address(path, &address);
    if (size < 0) return size;
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0) return bm_failure();
    int failure = connect(fd, &address.any, (socklen_t)size) == 0 ? 0 : bm_failure();
    close(fd);
    return failure == 0 || failure == -EPROTOTYPE ? 1 : failure == -ECONNREFUSED ? 0 : failure;
}

BM_EXPORT int bm_socket_pair(int32_t *ends) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return bm_failure();
    for (int i = 0; i < 2; i++) {
        int failure = prepare(ends[i]);
        if (failure < 0) {
            close(ends[1 - i]);
            return failure;
        }
    }
    return 0;
}

BM_EXPORT int bm_tcp_listen(const uint8_t *ip, int ip_size, int scope, int port) {
    union any_address address;
    return listen_at(&address, ip_address(ip, ip_size, scope, port, &address));
}

/* An interface name that is not empty forces the connection out through that interface. */
BM_EXPORT int bm_tcp_connect(const uint8_t *ip, int ip_size, int scope, int port, const char *interface,
                             int timeout_ms) {
    union any_address address;
    return connect_to(&address, ip_address(ip, ip_size, scope, port, &address), interface, timeout_ms);
}

BM_EXPORT int bm_accept(int listener, int timeout_ms) {
    int ready = bm_await(listener, POLLIN, timeout_ms);
    if (ready != 0) return ready;
    int fd = accept(listener, NULL, NULL);
    if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR)) return -ETIMEDOUT;
    return prepare(fd);
}

BM_EXPORT int bm_local_port(int fd) {
    union any_address address;
    socklen_t size = sizeof address;
    if (getsockname(fd, &address.any, &size) != 0) return bm_failure();
    return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

/* Writes the far end's IP address to ip, which has room for 16 bytes, and returns its size. */
BM_EXPORT int bm_remote_ip(int fd, uint8_t *ip) {
    union any_address address;
    socklen_t size = sizeof address;
    if (getpeername(fd, &address.any, &size) != 0) return bm_failure();
    if (address.any.sa_family == AF_INET) {
        memcpy(ip, &address.v4.sin_addr, 4);
        return 4;
    }
    memcpy(ip, &address.v6.sin6_addr, 16);
    return 16;
}

/* Writes the user id and the process id of a Unix socket's far end. */
BM_EXPORT int bm_remote_process(int fd, int64_t *user_and_pid) {
#ifdef __APPLE__
    uid_t user;
    gid_t group;
    pid_t pid;
    socklen_t size = sizeof pid;
    if (getpeereid(fd, &user, &group) != 0 || getsockopt(fd, SOL_LOCAL, LOCAL_PEERPID, &pid, &size) != 0) {
        return bm_failure();
    }
    user_and_pid[0] = user;
    user_and_pid[1] = pid;
#else
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return bm_failure();
    user_and_pid[0] = credentials.uid;
    user_and_pid[1] = credentials.pid;
#endif
    return 0;
}

BM_EXPORT void bm_end_output(int fd) { shutdown(fd, SHUT_WR); }

BM_EXPORT void bm_shutdown(int fd) { shutdown(fd, SHUT_RDWR); }
