// What the simulator tells a test, and the ways it ends a process.
#pragma once

#include "base.h"

// The folder that holds this copy of the library.
INTERNAL const char *own_folder(void);

INTERNAL void record_event(const char *event, const char *port, const char *format, ...) PRINTF_LIKE(3);
INTERNAL _Noreturn void violation(const char *rule, const char *format, ...) PRINTF_LIKE(2);
INTERNAL _Noreturn void segfault(const char *port, const char *cause);
INTERNAL _Noreturn void hang(const char *port, const char *call);
