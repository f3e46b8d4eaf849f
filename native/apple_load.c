/* What the Metal and IOSurface code share. */
#include "shim.h"
#include "apple.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int bm_apple_refuse(char *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, BM_WHY_BYTES, format, arguments);
    va_end(arguments);
    return 0;
}

/* System libraries are only in the dyld cache: never look for their files. */
void *bm_apple_load(const char *root, const char *path, char *why) {
    char full_path[4096];
    if (snprintf(full_path, sizeof full_path, "%s%s", root, path) >= (int)sizeof full_path) {
        bm_apple_refuse(why, "the framework root is too long");
        return NULL;
    }
    void *library = dlopen(full_path, RTLD_LAZY | RTLD_LOCAL);
    if (library == NULL) bm_apple_refuse(why, "%s", dlerror());
    return library;
}

bool bm_apple_find(void *library, const char *name, void *slot, char *why) {
    void *found = dlsym(library, name);
    if (found == NULL) return bm_apple_refuse(why, "the symbol %s is missing", name);
    memcpy(slot, &found, sizeof found);
    return true;
}

bool bm_apple_whole_pages(int64_t address, int64_t size, char *why) {
    if (size > 0 && (address | size) % BM_APPLE_PAGE_BYTES == 0) return true;
    return bm_apple_refuse(why, "%" PRId64 " bytes at 0x%" PRIx64 " are not whole pages of 16 KiB", size,
                           (uint64_t)address);
}
