// The `name key=value ...` syntax of the configuration and of faults. Parsing cuts the text up in place.
#pragma once

#include "base.h"

#include <string.h>

struct setting {
    const char *key, *value;
};

static inline bool same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

// Returns NULL at the end of the text.
INTERNAL char *next_word(char **cursor);
INTERNAL bool next_setting(char **cursor, struct setting *setting);
INTERNAL uint64_t number_in(struct setting setting, uint64_t least, uint64_t most);

// False if the value is `off`, true if it is `on`.
INTERNAL bool switch_in(struct setting setting, const char *off, const char *on);
INTERNAL void copy_name(char name[NAME_BYTES], const char *word);
