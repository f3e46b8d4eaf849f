#include "host.h"

#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// FNV-1a.
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length) {
    uint64_t hash = seed ^ 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    }
    return hash;
}

void *allocate_zeroed(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory) {
        violation("host", "cannot allocate %zu bytes", bytes);
    }
    return memory;
}

void format_path(char path[PATH_BYTES], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_BYTES, format, arguments);
    va_end(arguments);
    if (length >= PATH_BYTES) {
        violation("host", "a path of %d bytes is too long", length);
    }
}

int open_or_create(const char *path) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0) {
        violation("host", "cannot open %s: %s", path, strerror(errno));
    }
    return fd;
}

void *map_descriptor(int fd, size_t bytes) {
    struct stat status;
    if (fstat(fd, &status) != 0 || ((size_t)status.st_size < bytes && ftruncate(fd, (off_t)bytes) != 0)) {
        violation("host", "cannot grow a file to %zu bytes: %s", bytes, strerror(errno));
    }
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        violation("host", "cannot map %zu bytes: %s", bytes, strerror(errno));
    }
    return memory;
}

void *map_path(const char *path, size_t bytes) {
    int fd = open_or_create(path);
    void *memory = map_descriptor(fd, bytes);
    close(fd);
    return memory;
}

uint64_t read_text(const char *path, char *text, size_t capacity) {
    text[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        if (errno != ENOENT) {
            violation("host", "cannot open %s: %s", path, strerror(errno));
        }
        return 0;
    }
    struct stat status;
    ssize_t length = read(fd, text, capacity);
    if (length < 0 || (size_t)length == capacity || fstat(fd, &status) != 0) {
        violation("configuration", "%s must be a text file of under %zu bytes", path, capacity);
    }
    close(fd);
    text[length] = '\0';
    uint64_t identity[] = {status.st_ino, (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    return hash_bytes(hash_bytes(0, identity, sizeof identity), text, (size_t)length) | 1;
}
