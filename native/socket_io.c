/* Vectored reads and writes with deadlines, and descriptor passing. */
#include "shim.h"
#include "socket.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

#define MOST_POLLED 512

#ifdef __APPLE__
#define SEND_FLAGS 0 /* the socket has SO_NOSIGPIPE */
#define RECEIVE_FLAGS 0
#else
#define SEND_FLAGS MSG_NOSIGNAL
#define RECEIVE_FLAGS MSG_CMSG_CLOEXEC
#endif

_Static_assert(sizeof(struct iovec) == 16, "Java writes each iovec as two longs");

/* Room for several descriptors: xnu leaks those that do not fit. */
union rights {
    struct cmsghdr header;
    char bytes[256];
};

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int poll_through_signals(struct pollfd *polled, int count, int timeout_ms) {
    int64_t deadline = now_ms() + timeout_ms;
    for (;;) {
        int ready = poll(polled, (nfds_t)count, timeout_ms);
        if (ready >= 0) return ready;
        if (errno != EINTR) return bm_failure();
        int64_t left = deadline - now_ms();
        timeout_ms = left > 0 ? (int)left : 0;
    }
}

int bm_await(int fd, short events, int timeout_ms) {
    struct pollfd polled = {.fd = fd, .events = events};
    int ready = poll_through_signals(&polled, 1, timeout_ms);
    return ready > 0 ? 0 : ready == 0 ? -ETIMEDOUT : ready;
}

/* The array holds pairs: a descriptor, and a slot that is set to 1 if it can be read. Returns how many can. */
BM_EXPORT int bm_poll_readable(int64_t pairs_address, int count, int timeout_ms) {
    if (count > MOST_POLLED) return -EINVAL;
    int32_t *pairs = bm_pointer(pairs_address);
    struct pollfd polled[MOST_POLLED];
    for (int i = 0; i < count; i++) polled[i] = (struct pollfd){.fd = pairs[2 * i], .events = POLLIN};
    int ready = poll_through_signals(polled, count, timeout_ms);
    for (int i = 0; i < count; i++) pairs[2 * i + 1] = ready > 0 && polled[i].revents != 0;
    return ready;
}

/* Writes at least one byte, with passed_fd attached unless it is negative. */
BM_EXPORT int64_t bm_send(int fd, int64_t vectors, int count, int passed_fd, int timeout_ms) {
    struct msghdr message = {.msg_iov = bm_pointer(vectors), .msg_iovlen = count};
    union rights rights;
    if (passed_fd >= 0) {
        memset(&rights, 0, sizeof rights);
        message.msg_control = rights.bytes;
        message.msg_controllen = CMSG_SPACE(sizeof(int));
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(sizeof(int));
        memcpy(CMSG_DATA(&rights.header), &passed_fd, sizeof(int));
    }
    for (;;) {
        ssize_t sent = sendmsg(fd, &message, SEND_FLAGS);
        if (sent >= 0) return sent;
        /* xnu says EMSGSIZE when a full buffer has no room for the descriptor. */
        int full = errno == EAGAIN || (errno == EMSGSIZE && passed_fd >= 0);
        if (!full && errno != EINTR) return bm_failure();
        int ready = bm_await(fd, POLLOUT, timeout_ms);
        if (ready != 0) return ready;
    }
}

/* Keeps the first descriptor in *kept, unless that already holds one, and closes the rest. */
static void take_descriptors(struct msghdr *message, int32_t *kept) {
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (header == NULL || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) return;
    size_t size = header->cmsg_len < message->msg_controllen ? header->cmsg_len : message->msg_controllen;
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= size; at += sizeof(int)) {
        int passed;
        memcpy(&passed, CMSG_DATA(header) + at, sizeof passed);
        if (*kept < 0) {
            fcntl(passed, F_SETFD, FD_CLOEXEC);
            *kept = passed;
        } else {
            close(passed);
        }
    }
}

/* Reads at least one byte, or none at the end of the stream. passed_fd_address may be 0 on a TCP socket. */
BM_EXPORT int64_t bm_receive(int fd, int64_t vectors, int count, int64_t passed_fd_address, int timeout_ms) {
    for (;;) {
        union rights rights;
        struct msghdr message = {.msg_iov = bm_pointer(vectors), .msg_iovlen = count};
        if (passed_fd_address != 0) {
            message.msg_control = rights.bytes;
            message.msg_controllen = sizeof rights.bytes;
        }
        ssize_t received = recvmsg(fd, &message, RECEIVE_FLAGS);
        if (received >= 0) {
            if (passed_fd_address != 0) take_descriptors(&message, bm_pointer(passed_fd_address));
            return received;
        }
        if (errno != EAGAIN && errno != EINTR) return bm_failure();
        int ready = bm_await(fd, POLLIN, timeout_ms);
        if (ready != 0) return ready;
    }
}
