#include "runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void own_root(char *root, int depth) {
    static const char anchor = 1;
    Dl_info library;
    if (dladdr(&anchor, &library) == 0) abort();
    snprintf(root, PATH_BYTES, "%s", library.dli_fname);
    while (depth-- > 0) *strrchr(root, '/') = '\0';
}
