// The CoreGraphics double. Loading it is all that matters: Metal has no default device otherwise.
#include "runtime.h"

// Mach-O orders constructors by file, so the Makefile lists framework.c first.
__attribute__((constructor(102))) static void note_loading(void) { runtime->core_graphics_loaded = true; }
