// Preloaded on Linux, this gives sockets and shared memory the limits and errors that they have on macOS.
#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFER_BYTES = 8192, PAGE_BYTES = 16384 };

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int is_unix(int fd) {
    int family = 0;
    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) == 0 && family == AF_UNIX;
}

// Only slabs and their like are sealed against shrinking.
static int is_slab(int fd) {
    int seals = fd < 0 ? 0 : fcntl(fd, F_GET_SEALS);
    return seals > 0 && seals & F_SEAL_SHRINK;
}

static int fail(int code) {
    errno = code;
    return -1;
}

static int with_small_buffer(int fd) {
    if (fd >= 0 && is_unix(fd)) {
        // Linux doubles it.
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){BUFFER_BYTES / 2}, sizeof(int));
    }
    return fd;
}

int socket(int family, int type, int protocol) {
    return with_small_buffer(REAL(socket)(family, type, protocol));
}

int accept(int listener, __SOCKADDR_ARG address, socklen_t *size) {
    return with_small_buffer(REAL(accept)(listener, address, size));
}

int socketpair(int family, int type, int protocol, int ends[2]) {
    int result = REAL(socketpair)(family, type, protocol, ends);
    for (int i = 0; result == 0 && i < 2; i++) {
        with_small_buffer(ends[i]);
    }
    return result;
}

// A full backlog looks as if nobody listened.
int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    int result = REAL(connect)(fd, address, size), error = errno;
    return result == 0 ? 0 : fail(error == EAGAIN && is_unix(fd) ? ECONNREFUSED : error);
}

// A descriptor that does not fit fails the call and is dropped. The next call gets the bytes.
ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
    static _Thread_local int refused_fd = -1;
    if (message->msg_controllen > 0 && refused_fd != fd) {
        struct msghdr peeked = {.msg_iov = &(struct iovec){&(char){0}, 1}, .msg_iovlen = 1};
        if (syscall(SYS_recvmsg, fd, &peeked, MSG_PEEK | MSG_DONTWAIT) > 0 && peeked.msg_flags & MSG_CTRUNC) {
            int spare = dup(fd);
            if (spare < 0) {
                refused_fd = fd;
                return fail(EMSGSIZE);
            }
            close(spare);
        }
    }
    refused_fd = -1;
    return syscall(SYS_recvmsg, fd, message, flags);
}

ssize_t sendfile(int to, int from, off_t *offset, size_t count) {
    return is_slab(from) ? fail(EINVAL) : REAL(sendfile)(to, from, offset, count);
}

// Not through dlsym, which may itself need memory.
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    if (((uintptr_t)address | (uintptr_t)offset) % PAGE_BYTES != 0 && !(flags & MAP_ANONYMOUS) && is_slab(fd)) {
        fail(EINVAL);
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}
