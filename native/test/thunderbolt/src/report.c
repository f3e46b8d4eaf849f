#include "report.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { DETAIL_BYTES = 1024 };

static char folder[PATH_BYTES];

static void find_folder(void) {
    Dl_info library;
    if (!dladdr(folder, &library) || !strchr(library.dli_fname, '/')) {
        fputs("thunderbolt simulator: cannot find its own folder; load it by its path\n", stderr);
        abort();
    }
    snprintf(folder, sizeof folder, "%s", library.dli_fname);
    *strrchr(folder, '/') = '\0';
}

const char *own_folder(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_folder);
    return folder;
}

// One write per line, so that lines from several processes never mix.
static void append_line(const char *file, const char *line) {
    char path[PATH_BYTES + NAME_BYTES];
    snprintf(path, sizeof path, "%s/%s", own_folder(), file);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || write(fd, line, strlen(line)) < 0) {
        perror(path);
    }
    if (fd >= 0) {
        close(fd);
    }
}

void record_event(const char *event, const char *port, const char *format, ...) {
    char detail[DETAIL_BYTES], line[2 * DETAIL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(line, sizeof line, "%s port=%s%s%s pid=%ld ms=%lld\n", event, port, *detail ? " " : "", detail,
             (long)getpid(), (long long)now.tv_sec * 1000 + now.tv_nsec / 1000000);
    append_line("events", line);
}

// These deaths are deliberate, and a JVM's core file is gigabytes.
static void forbid_core_file(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

void violation(const char *rule, const char *format, ...) {
    char detail[DETAIL_BYTES], line[2 * DETAIL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "%s pid=%ld: %s\n", rule, (long)getpid(), detail);
    append_line("violations", line);
    fprintf(stderr, "thunderbolt simulator: broken rule %s", line);
    forbid_core_file();
    abort();
}

void segfault(const char *port, const char *cause) {
    record_event("segfault", port, "cause=%s", cause);
    forbid_core_file();
    // A real bad access rather than raise(), so that the host's own handler sees what it would on a Mac.
    volatile uintptr_t unmapped = 16;
    *(volatile char *)unmapped = 0;
    abort();
}

void hang(const char *port, const char *call) {
    record_event("hang", port, "call=%s", call);
    for (;;) {
        pause();
    }
}
