#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_TESTS = 256, DEADLINE_S = 30 };

static const char *const VIOLATION_FILES[] = {"left/violations", "right/violations"};

static struct {
    const char *name;
    void (*body)(void);
} tests[MAX_TESTS];
static size_t test_count;
static char library[PATH_BYTES];
static const char *noted_file = "";
static int noted_line;

// Segfaults here are expected, and each simulated Mac is another copy of one library.
const char *__asan_default_options(void) {
    return "handle_segv=0:detect_odr_violation=0";
}

void register_test(const char *name, void (*body)(void)) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void check_equal(int64_t actual, int64_t expected, const char *what, const char *file, int line) {
    if (actual != expected) {
        fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, what, (long long)actual, (long long)expected);
        _exit(1);
    }
}

void note_line(const char *file, int line) {
    noted_file = file;
    noted_line = line;
}

#define VERDICT(actual, expected) check_equal(actual, expected, #actual, noted_file, noted_line)

pid_t start_copy(void) {
    pid_t copy = fork();
    CHECK(copy >= 0);
    if (copy == 0) {
        alarm(DEADLINE_S);
    }
    return copy;
}

void exit_copy(void) {
    _exit(0);
}

// The signal that ended the process, or its exit status negated.
static int ending_of(pid_t process) {
    int status;
    CHECK_EQUAL(waitpid(process, &status, 0), process);
    return WIFSIGNALED(status) ? WTERMSIG(status) : -WEXITSTATUS(status);
}

void kill_copy(pid_t copy) {
    kill(copy, SIGKILL);
    VERDICT(ending_of(copy), SIGKILL);
}

static int count_violations(const char *prefix) {
    return count_lines(VIOLATION_FILES[0], prefix) + count_lines(VIOLATION_FILES[1], prefix);
}

void check_broke(pid_t copy, const char *rule) {
    char prefix[NAME_BYTES];
    snprintf(prefix, sizeof prefix, "%s pid=%ld:", rule, (long)copy);
    VERDICT(ending_of(copy), SIGABRT);
    VERDICT(count_violations(prefix), 1);
    VERDICT(count_violations(""), 1);
    unlink(VIOLATION_FILES[0]);
    unlink(VIOLATION_FILES[1]);
}

void check_segfaulted(pid_t copy) {
    VERDICT(ending_of(copy), SIGSEGV);
}

void check_hung(pid_t copy) {
    static int hangs_seen;
    while (count_lines("left/events", "hang ") == hangs_seen) {
        VERDICT(waitpid(copy, NULL, WNOHANG), 0);
        sleep_ms(1);
    }
    hangs_seen++;
    sleep_ms(10);
    kill_copy(copy);
}

void check_exited(pid_t copy) {
    VERDICT(ending_of(copy), 0);
}

const char *built_library(void) {
    return library;
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

int count_lines(const char *path, const char *prefix) {
    FILE *file = fopen(path, "r");
    if (!file) {
        return 0;
    }
    int count = 0;
    for (char line[PATH_BYTES]; fgets(line, sizeof line, file);) {
        count += strncmp(line, prefix, strlen(prefix)) == 0;
    }
    fclose(file);
    return count;
}

double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void sleep_ms(int ms) {
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position) {
    (void)status, (void)type, (void)position;
    return remove(path);
}

static void show_log(void) {
    FILE *log = fopen("log", "r");
    CHECK(log);
    for (char line[PATH_BYTES]; fgets(line, sizeof line, log);) {
        printf("    %s", line);
    }
    fclose(log);
}

static bool run_test(const char *out, size_t index) {
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s/run-XXXXXX", out);
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    pid_t process = start_copy();
    if (process == 0) {
        setpgid(0, 0);
        dup2(open("log", O_WRONLY | O_CREAT | O_APPEND, 0644), STDERR_FILENO);
        tests[index].body();
        CHECK_EQUAL(count_violations(""), 0);
        exit_copy();
    }
    // A failed test may leave copies behind. Its group id stays ours until it is reaped.
    siginfo_t ended;
    CHECK_EQUAL(waitid(P_PID, (id_t)process, &ended, WEXITED | WNOWAIT), 0);
    kill(-process, SIGKILL);
    int ending = ending_of(process);
    if (ending == 0) {
        printf("ok   %s\n", tests[index].name);
    } else {
        printf("FAIL %s (%s %d)\n", tests[index].name, ending > 0 ? "signal" : "exit", abs(ending));
        show_log();
    }
    CHECK(chdir(out) == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return ending == 0;
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] != '/') {
        fputs("usage: thunderbolt-test ABSOLUTE_FOLDER_WITH_LIBRDMA [PART_OF_A_TEST_NAME]\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    snprintf(library, sizeof library, "%s/librdma.so", argv[1]);
    int passed = 0, failed = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (argc < 3 || strstr(tests[i].name, argv[2])) {
            run_test(argv[1], i) ? passed++ : failed++;
        }
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed || !passed;
}
