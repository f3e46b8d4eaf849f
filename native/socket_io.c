/* Vectored reads and writes with deadlines, and descriptor passing. */
#include "shim.h"
#include "socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

#define MOST_POLLED 8192

#ifdef __APPLE__
#define SEND_FLAGS 0 /* the socket has SO_NOSIGPIPE */
#define RECEIVE_FLAGS 0
#else
#include <sys/sendfile.h>
#define SEND_FLAGS MSG_NOSIGNAL
#define RECEIVE_FLAGS MSG_CMSG_CLOEXEC
#endif

_Static_assert(sizeof(struct iovec) == 16, "Java writes each iovec as two longs");

/* Room for several descriptors: xnu leaks those that do not fit. */
union rights {
    struct cmsghdr header;
    char bytes[256];
};

static int64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t now_ms(void) { return now_us() / 1000; }

/* Waits in parts, none of which counts for more than its length, so a pause of this process is not the other's silence. */
static int poll_through_signals(struct pollfd *polled, int count, int timeout_ms) {
    int longest_part_ms = timeout_ms / 8 > 100 ? timeout_ms / 8 : 100;
    for (int left_ms = timeout_ms;;) {
        int part_ms = left_ms < longest_part_ms ? left_ms : longest_part_ms;
        int64_t start = now_ms();
        int ready = poll(polled, (nfds_t)count, part_ms);
        if (ready > 0) return ready;
        if (ready < 0 && errno != EINTR) return bm_failure();
        int64_t took_ms = now_ms() - start;
        left_ms -= ready == 0 || took_ms > part_ms ? part_ms : (int)took_ms;
        if (ready == 0 && left_ms <= 0) return 0;
    }
}

/* Stands in for poll with a timeout of 0, which can sleep on macOS. An error counts, since a read would report it. */
static int is_readable(int socket) {
    char byte;
    return recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}

int bm_await(int fd, short events, int timeout_ms) {
    if (timeout_ms == 0) return -ETIMEDOUT;
    struct pollfd polled = {.fd = fd, .events = events};
    int ready = poll_through_signals(&polled, 1, timeout_ms);
    return ready > 0 ? 0 : ready == 0 ? -ETIMEDOUT : ready;
}

/* Returns when the socket can be read or the time is up. It does not sleep. */
BM_EXPORT void bm_stay_awake(int fd, int most_us) {
    for (int64_t end = now_us() + most_us; !is_readable(fd) && now_us() < end;) bm_give_way();
}

/* The array holds pairs: a descriptor, and a slot that is set to 1 if it can be read. Returns how many can. */
BM_EXPORT int bm_poll_readable(int64_t pairs_address, int count, int timeout_ms) {
    if (count > MOST_POLLED) return -EINVAL;
    int32_t *pairs = bm_pointer(pairs_address);
    if (timeout_ms == 0) {
        int readable = 0;
        for (int i = 0; i < count; i++) readable += pairs[2 * i + 1] = is_readable(pairs[2 * i]);
        return readable;
    }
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

#ifdef __linux__
/* Returns how much the socket took without waiting, or else why it took nothing. */
static int64_t lend_what_fits(int fd, const struct iovec *vectors, int count, int file, int64_t file_address) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        off_t offset = bm_address(vectors[i].iov_base) - file_address;
        ssize_t sent = sendfile(fd, file, &offset, vectors[i].iov_len);
        if (sent <= 0) return total > 0 ? total : sent == 0 ? -EIO : bm_failure();
        total += sent;
        if ((size_t)sent < vectors[i].iov_len) break;
    }
    return total;
}

static void cork(int fd, int on) { setsockopt(fd, IPPROTO_TCP, TCP_CORK, &on, sizeof on); }

/* Like bm_send, for bytes of a file that is mapped at file_address. The socket refers to the file's pages instead of
 * copying them, so they must stay as they are until the other end has read them. */
static int64_t lend(int fd, int64_t vectors, int count, int file, int64_t file_address, int timeout_ms) {
    for (;;) {
        /* Or each piece would leave as a packet of its own. */
        if (count > 1) cork(fd, 1);
        int64_t sent = lend_what_fits(fd, bm_pointer(vectors), count, file, file_address);
        if (count > 1) cork(fd, 0);
        if (sent == -EINVAL || sent == -ENOSYS) return bm_send(fd, vectors, count, -1, timeout_ms);
        if (sent != -EAGAIN && sent != -EINTR) return sent;
        int ready = bm_await(fd, POLLOUT, timeout_ms);
        if (ready != 0) return ready;
    }
}
#else
/* xnu's sendfile takes no shared memory. */
static int64_t lend(int fd, int64_t vectors, int count, int file, int64_t file_address, int timeout_ms) {
    (void)file, (void)file_address;
    return bm_send(fd, vectors, count, -1, timeout_ms);
}
#endif

BM_EXPORT int64_t bm_lend(int fd, int64_t vectors, int count, int file, int64_t file_address, int timeout_ms) {
    return lend(fd, vectors, count, file, file_address, timeout_ms);
}

BM_EXPORT void bm_drop_unsent_on_close(int fd) {
    struct linger drop = {.l_onoff = 1, .l_linger = 0};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &drop, sizeof drop);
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
        /* At the limit on descriptors xnu drops the one that came, and keeps the bytes for the next call. */
        if (errno == EMSGSIZE && passed_fd_address != 0) continue;
        if (errno != EAGAIN && errno != EINTR) return bm_failure();
        int ready = bm_await(fd, POLLIN, timeout_ms);
        if (ready != 0) return ready;
    }
}
