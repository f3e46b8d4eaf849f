// Each test runs in a process and a folder of its own, since many of them end in a crash.
#pragma once

#include "../src/base.h"

#include <sys/types.h>

#define TEST(name)                                                   \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        register_test(#name, name);                                  \
    }                                                                \
    static void name(void)

#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected) check_equal((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)

// These run the statement in a copy of this process, and check how that ends. The test goes on as it was before.
#define CHECK_BREAKS(rule, statement) IN_COPY(statement, check_broke(copy, rule))
#define CHECK_SEGFAULTS(statement) IN_COPY(statement, check_segfaulted(copy))
#define CHECK_HANGS(statement) IN_COPY(statement, check_hung(copy))
#define CHECK_EXITS(statement) IN_COPY(statement, check_exited(copy))

#define IN_COPY(statement, verdict)     \
    do {                                \
        pid_t copy = start_copy();      \
        if (copy == 0) {                \
            statement;                  \
            exit_copy();                \
        }                               \
        note_line(__FILE__, __LINE__);  \
        verdict;                        \
    } while (0)

void register_test(const char *name, void (*body)(void));
void check_equal(int64_t actual, int64_t expected, const char *what, const char *file, int line);
void note_line(const char *file, int line);

pid_t start_copy(void);
_Noreturn void exit_copy(void);
void kill_copy(pid_t copy);
void check_broke(pid_t copy, const char *rule);
void check_segfaulted(pid_t copy);
void check_hung(pid_t copy);
void check_exited(pid_t copy);

// Paths are relative to the test's folder, which is the working directory.
const char *built_library(void);
void write_text(const char *path, const char *text);
int count_lines(const char *path, const char *prefix);

double now_ms(void);
void sleep_ms(int ms);
