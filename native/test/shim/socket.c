// The shim's sockets and descriptor passing. Every socket here is one that the test made.
#include "../thunderbolt/test/harness.h"

#include <poll.h>

static int polls;
#define poll(...) (polls++, poll(__VA_ARGS__))

// The harness has a function of this name too.
#define now_ms shim_now_ms
#include "../../socket_io.c"
#include "../../socket_open.c"

#include <stdlib.h>
#include <sys/resource.h>

enum { PATIENT_MS = 10000, BRIEF_MS = 5 };
static const uint8_t LOOPBACK[] = {127, 0, 0, 1};

struct pair {
    int near, far;
};

static struct pair unix_pair(void) {
    int listener = bm_unix_listen("socket");
    struct pair pair = {.near = bm_unix_connect("socket", PATIENT_MS)};
    pair.far = bm_accept(listener, PATIENT_MS);
    CHECK(pair.near >= 0 && pair.far >= 0);
    return pair;
}

static int64_t send_text(int fd, const char *text, int passed_fd) {
    struct iovec vector = {(void *)text, strlen(text)};
    return bm_send(fd, bm_address(&vector), 1, passed_fd, PATIENT_MS);
}

static int64_t receive_byte(int fd, int32_t *passed_fd, int timeout_ms) {
    char byte;
    struct iovec vector = {&byte, 1};
    return bm_receive(fd, bm_address(&vector), 1, bm_address(passed_fd), timeout_ms);
}

// A pipe reads as ended only once every copy of its writing end is closed.
static bool has_no_writer(int reading_end) {
    char byte;
    return fcntl(reading_end, F_SETFL, O_NONBLOCK) == 0 && read(reading_end, &byte, 1) == 0;
}

TEST(vectors_are_gathered_and_scattered) {
    struct pair pair = unix_pair();
    struct iovec out[] = {{"ab", 2}, {"cde", 3}};
    CHECK_EQUAL(bm_send(pair.near, bm_address(out), 2, -1, PATIENT_MS), 5);
    char first[4], second[1];
    struct iovec in[] = {{first, 4}, {second, 1}};
    CHECK_EQUAL(bm_receive(pair.far, bm_address(in), 2, 0, PATIENT_MS), 5);
    CHECK(memcmp(first, "abcd", 4) == 0 && second[0] == 'e');
}

TEST(a_passed_descriptor_works_and_closes_on_exec) {
    struct pair pair = unix_pair();
    int ends[2];
    int32_t passed = -1;
    CHECK_EQUAL(pipe(ends), 0);
    CHECK_EQUAL(send_text(pair.near, "x", ends[1]), 1);
    CHECK_EQUAL(receive_byte(pair.far, &passed, PATIENT_MS), 1);
    CHECK(passed >= 0 && passed != ends[1]);
    CHECK(fcntl(passed, F_GETFD) & FD_CLOEXEC);
    char byte;
    CHECK(write(passed, "y", 1) == 1 && read(ends[0], &byte, 1) == 1 && byte == 'y');
}

TEST(a_second_descriptor_is_closed_while_the_first_is_unclaimed) {
    struct pair pair = unix_pair();
    int first[2], second[2];
    int32_t passed = -1;
    CHECK(pipe(first) == 0 && pipe(second) == 0);
    CHECK(send_text(pair.near, "x", first[1]) == 1 && send_text(pair.near, "y", second[1]) == 1);
    CHECK(receive_byte(pair.far, &passed, PATIENT_MS) == 1 && receive_byte(pair.far, &passed, PATIENT_MS) == 1);
    CHECK(close(first[1]) == 0 && close(second[1]) == 0);
    CHECK(!has_no_writer(first[0]));
    CHECK(has_no_writer(second[0]));
}

TEST(extra_descriptors_in_one_message_are_closed) {
    struct pair pair = unix_pair();
    int kept[2], extra[2];
    CHECK(pipe(kept) == 0 && pipe(extra) == 0);
    int sent[] = {kept[1], extra[1], extra[1]};
    union rights rights;
    memset(&rights, 0, sizeof rights);
    rights.header =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof sent), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(rights.bytes + CMSG_LEN(0), sent, sizeof sent);
    struct msghdr message = {.msg_iov = &(struct iovec){"x", 1},
                             .msg_iovlen = 1,
                             .msg_control = rights.bytes,
                             .msg_controllen = CMSG_SPACE(sizeof sent)};
    CHECK_EQUAL(sendmsg(pair.near, &message, 0), 1);
    int32_t passed = -1;
    CHECK_EQUAL(receive_byte(pair.far, &passed, PATIENT_MS), 1);
    CHECK(close(kept[1]) == 0 && close(extra[1]) == 0);
    CHECK(!has_no_writer(kept[0]));
    CHECK(has_no_writer(extra[0]));
}

TEST(every_wait_on_a_socket_has_a_deadline) {
    struct pair pair = unix_pair();
    CHECK_EQUAL(receive_byte(pair.far, NULL, BRIEF_MS), -ETIMEDOUT);
    CHECK_EQUAL(bm_accept(bm_unix_listen("unused"), BRIEF_MS), -ETIMEDOUT);
    static char block[1 << 16];
    struct iovec vector = {block, sizeof block};
    int64_t sent;
    do {
        sent = bm_send(pair.near, bm_address(&vector), 1, -1, BRIEF_MS);
    } while (sent > 0);
    CHECK_EQUAL(sent, -ETIMEDOUT);
}

TEST(a_closed_socket_gives_an_end_and_an_error_but_no_signal) {
    struct pair pair = unix_pair();
    close(pair.far);
    CHECK_EQUAL(receive_byte(pair.near, NULL, PATIENT_MS), 0);
    CHECK_EQUAL(send_text(pair.near, "x", -1), -EPIPE);
}

TEST(shutdown_ends_the_stream_at_both_ends) {
    struct pair pair = unix_pair();
    bm_shutdown(pair.near);
    CHECK_EQUAL(receive_byte(pair.near, NULL, PATIENT_MS), 0);
    CHECK_EQUAL(receive_byte(pair.far, NULL, PATIENT_MS), 0);
}

TEST(a_socket_whose_output_has_ended_still_sees_the_far_end_close) {
    int32_t ends[2];
    CHECK_EQUAL(bm_socket_pair(ends), 0);
    bm_end_output(ends[0]);
    CHECK_EQUAL(receive_byte(ends[1], NULL, PATIENT_MS), 0);
    CHECK_EQUAL(receive_byte(ends[0], NULL, BRIEF_MS), -ETIMEDOUT);
    close(ends[1]);
    CHECK_EQUAL(receive_byte(ends[0], NULL, PATIENT_MS), 0);
}

TEST(polling_marks_only_what_can_be_read) {
    struct pair pair = unix_pair();
    int32_t pairs[] = {pair.near, 9, pair.far, 9};
    CHECK_EQUAL(bm_poll_readable(bm_address(pairs), 2, BRIEF_MS), 0);
    CHECK_EQUAL(send_text(pair.near, "x", -1), 1);
    CHECK_EQUAL(bm_poll_readable(bm_address(pairs), 2, PATIENT_MS), 1);
    CHECK(pairs[1] == 0 && pairs[3] == 1);
    CHECK_EQUAL(bm_poll_readable(bm_address(pairs), MOST_POLLED + 1, 0), -EINVAL);
}

TEST(a_unix_socket_knows_its_far_process) {
    int64_t user_and_pid[2] = {-1, -1};
    CHECK_EQUAL(bm_remote_process(unix_pair().far, user_and_pid), 0);
    CHECK_EQUAL(user_and_pid[0], geteuid());
    CHECK_EQUAL(user_and_pid[1], getpid());
}

TEST(a_unix_socket_starts_private_whatever_the_umask) {
    umask(0);
    CHECK(bm_unix_listen("socket") >= 0);
    struct stat file;
    CHECK_EQUAL(stat("socket", &file), 0);
    CHECK_EQUAL(file.st_mode & 0777, 0600);
}

TEST(unix_socket_failures_are_told_apart) {
    char long_path[200] = {0};
    memset(long_path, 'a', sizeof long_path - 1);
    CHECK_EQUAL(bm_unix_listen(long_path), -ENAMETOOLONG);
    CHECK_EQUAL(bm_unix_connect("socket", PATIENT_MS), -ENOENT);
    int listener = bm_unix_listen("socket");
    CHECK_EQUAL(bm_unix_listen("socket"), -EADDRINUSE);
    close(listener);
    CHECK_EQUAL(bm_unix_connect("socket", PATIENT_MS), -ECONNREFUSED);
}

TEST(tcp_connects_without_delay_and_names_its_far_end) {
    int listener = bm_tcp_listen(LOOPBACK, 4, 0, 0), port = bm_local_port(listener);
    CHECK(port > 0);
    CHECK_EQUAL(bm_tcp_listen(LOOPBACK, 4, 0, port), -EADDRINUSE);
    int near = bm_tcp_connect(LOOPBACK, 4, 0, port, "", PATIENT_MS), far = bm_accept(listener, PATIENT_MS);
    uint8_t ip[16] = {0};
    CHECK(bm_remote_ip(far, ip) == 4 && memcmp(ip, LOOPBACK, 4) == 0);
    int no_delay = 0;
    CHECK(getsockopt(near, IPPROTO_TCP, TCP_NODELAY, &no_delay, &(socklen_t){sizeof no_delay}) == 0 && no_delay);
    CHECK(fcntl(far, F_GETFD) & FD_CLOEXEC);
    CHECK(send_text(near, "x", -1) == 1 && receive_byte(far, NULL, PATIENT_MS) == 1);
    CHECK(bm_tcp_connect(LOOPBACK, 4, 0, port, "no-such-port", PATIENT_MS) < 0);
}

#ifdef __linux__
// Where the kernel offers this user no BBR, the socket starts with another, and must keep that.
TEST(bbr_gives_way_and_any_other_congestion_control_stays) {
    const char *wanted[] = {"bbr", "reno"};
    for (int i = 0; i < 2; i++) {
        char before[16] = "", after[16] = "";
        socklen_t size = sizeof before - 1;
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, wanted[i], (socklen_t)strlen(wanted[i]));
        CHECK_EQUAL(getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, before, &size), 0);
        CHECK_EQUAL(prepare(fd), fd);
        CHECK_EQUAL(getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, after, &size), 0);
        CHECK((strcmp(before, after) != 0) == (strcmp(before, "bbr") == 0));
    }
}
#endif

static struct pair tcp_pair(void) {
    int listener = bm_tcp_listen(LOOPBACK, 4, 0, 0);
    struct pair pair = {.near = bm_tcp_connect(LOOPBACK, 4, 0, bm_local_port(listener), "", PATIENT_MS)};
    pair.far = bm_accept(listener, PATIENT_MS);
    CHECK(pair.near >= 0 && pair.far >= 0);
    return pair;
}

// The vectors point into a copy of the file, as they would into its mapping.
static void check_lending_from(int file, char *contents) {
    struct pair pair = tcp_pair();
    struct iovec out[] = {{contents + 4, 2}, {contents + 1, 3}};
    CHECK_EQUAL(bm_lend(pair.near, bm_address(out), 2, file, bm_address(contents), PATIENT_MS), 5);
    char arrived[5];
    struct iovec in = {arrived, sizeof arrived};
    CHECK_EQUAL(bm_receive(pair.far, bm_address(&in), 1, 0, PATIENT_MS), 5);
    CHECK_EQUAL(memcmp(arrived, "efbcd", 5), 0);
}

TEST(lent_pieces_arrive_in_their_order) {
    char contents[] = "abcdef";
    int file = open("file", O_RDWR | O_CREAT, 0600);
    CHECK_EQUAL(write(file, contents, 6), 6);
    check_lending_from(file, contents);
}

TEST(what_cannot_be_lent_is_copied) {
    char contents[] = "abcdef";
    check_lending_from(open(".", O_RDONLY), contents);
}

TEST(a_unix_socket_takes_far_more_than_the_8_kib_of_macos) {
    struct pair pair = unix_pair();
    static char block[1 << 16];
    struct iovec vector = {block, sizeof block};
    CHECK_EQUAL(bm_send(pair.near, bm_address(&vector), 1, -1, 0), sizeof block);
    CHECK_EQUAL(bm_send(pair.far, bm_address(&vector), 1, -1, 0), sizeof block);
}

TEST(at_the_limit_on_descriptors_the_bytes_arrive_without_theirs) {
    struct pair pair = unix_pair();
    CHECK_EQUAL(send_text(pair.near, "x", STDIN_FILENO), 1);
    CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}), 0);
    while (dup(pair.near) >= 0) {
    }
    int32_t passed = -1;
    CHECK_EQUAL(receive_byte(pair.far, &passed, PATIENT_MS), 1);
    CHECK_EQUAL(passed, -1);
}

TEST(what_must_not_sleep_never_polls) {
    struct pair pair = unix_pair();
    int32_t pairs[] = {pair.near, 9, pair.far, 9};
    polls = 0;
    bm_stay_awake(pair.far, 100);
    CHECK_EQUAL(receive_byte(pair.far, NULL, 0), -ETIMEDOUT);
    CHECK_EQUAL(bm_poll_readable(bm_address(pairs), 2, 0), 0);
    CHECK_EQUAL(send_text(pair.near, "x", -1), 1);
    CHECK(bm_poll_readable(bm_address(pairs), 2, 0) == 1 && pairs[1] == 0 && pairs[3] == 1);
    CHECK(receive_byte(pair.far, NULL, 0) == 1 && close(pair.near) == 0);
    CHECK_EQUAL(bm_poll_readable(bm_address(pairs + 2), 1, 0), 1);
    CHECK_EQUAL(polls, 0);
}
