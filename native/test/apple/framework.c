// Part of every framework double: finds the libobjc double of the same folder.
#include "runtime.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct runtime *runtime;

// Runs before the framework's own constructors.
__attribute__((constructor(101))) static void find_runtime(void) {
    char path[PATH_BYTES + 32];
    own_root(path, 5); // System/Library/Frameworks/NAME.framework/NAME
    void *objc = dlopen(strcat(path, "/usr/lib/libobjc.A.dylib"), RTLD_NOW | RTLD_LOCAL);
    runtime = objc ? dlsym(objc, "doubles_runtime") : NULL;
    if (!runtime) abort();
}
